"""Whisper (Radford et al. 2023), with guards against the words that it makes up."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor
from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

from trocar.dataset import Cue
from trocar.errors import InputError, MissingDependencyError, Remedy
from trocar.models.devices import find_accelerator, uses_bf16
from trocar.models.pretrained import no_loading_bar
from trocar.models.speech.utterances import Utterance
from trocar.video.sound import RATE

MOST_PROMPT_TOKENS = 150
STAMPS_A_SECOND = 50
TOKENS_A_SECOND = 10
"""More than anybody speaks."""
# These three are the limits of Whisper's own decoder.
NO_SPEECH, LEAST_LOG_P, MOST_COMPRESSION = 0.6, -1.0, 2.4
LEAST_LIKENESS = 0.6
"""Of the words with the prompt to those without. A prompt may mend spelling, and add nothing."""


class _Heard(NamedTuple):
    cues: list[Cue]
    log_p: float

    @property
    def text(self) -> str:
        return " ".join(cue.text for cue in self.cues).lower()

    @property
    def loops(self) -> bool:
        return len(raw := self.text.encode()) > MOST_COMPRESSION * len(zlib.compress(raw))


class Whisper:
    """With no `language`, it is the likeliest for all that has been heard so far."""

    def __init__(self, name: str, terms: Sequence[str], language: str | None) -> None:
        self._device = find_accelerator().device
        dtype = torch.bfloat16 if uses_bf16("auto", self._device) else torch.float32
        self._model, self._features, self._tokenizer = _load(name, dtype)
        self._model.to(self._device)
        self._languages = getattr(self._model.generation_config, "lang_to_id", None) or {}
        self._evidence = torch.zeros(len(self._languages))
        if language:
            code = TO_LANGUAGE_CODE.get(language.lower(), language.lower())
            if f"<|{code}|>" not in (self._languages or ["<|en|>"]):
                raise InputError(f"'{name}' knows no language '{language}'. Name one such as en.")
            self._evidence = torch.tensor([each == f"<|{code}|>" for each in self._languages]) * 1e9
        self._prompt = self._as_prompt(terms)

    @torch.no_grad()
    def transcribe(self, utterance: Utterance) -> list[Cue]:
        """Whether anything is said, and roughly what, is decided without the prompt."""
        features = self._features(utterance.samples, sampling_rate=RATE, return_tensors="pt")
        encoded = self._model.get_encoder()(
            features.input_features.to(self._device, self._model.dtype)
        )
        start = torch.tensor([[self._model.config.decoder_start_token_id]], device=self._device)
        chances = self._model(encoder_outputs=encoded, decoder_input_ids=start).logits[0, 0]
        chances = chances.float().softmax(0).cpu()
        if chances[self._model.generation_config.no_timestamps_token_id - 1] > NO_SPEECH:
            return []
        self._evidence += chances[[*self._languages.values()]] * len(utterance.samples) / RATE
        plain = self._decode(utterance, encoded, None)
        if plain.log_p < LEAST_LOG_P or plain.loops:
            return []
        if self._prompt is None:
            return plain.cues
        prompted = self._decode(utterance, encoded, self._prompt)
        likeness = SequenceMatcher(None, plain.text, prompted.text, autojunk=False).ratio()
        is_as_long = abs(len(prompted.text) - len(plain.text)) <= 4 + len(plain.text) / 6
        return prompted.cues if likeness >= LEAST_LIKENESS and is_as_long else plain.cues

    def _as_prompt(self, terms: Sequence[str]) -> Tensor | None:
        """As many of the first terms as fit. One that spells a special token is left out."""
        usable = [term for term in dict.fromkeys(terms) if term and "<|" not in term]
        for count in range(min(len(usable), MOST_PROMPT_TOKENS), 0, -1):
            ids = self._tokenizer.get_prompt_ids(", ".join(usable[:count]) + ".", "pt")
            if len(ids) <= MOST_PROMPT_TOKENS:
                return torch.as_tensor(ids, device=self._device)
        return None

    def _decode(self, utterance: Utterance, encoded: Any, prompt: Tensor | None) -> _Heard:
        length_s = len(utterance.samples) / RATE
        language = [*self._languages][int(self._evidence.argmax())] if self._languages else None
        with _quietly():
            written = self._model.generate(
                encoder_outputs=encoded,
                prompt_ids=prompt,
                language=language,
                task=language and "transcribe",
                max_new_tokens=min(12 + round(TOKENS_A_SECOND * length_s), 280),
                num_beams=1,
                return_timestamps=True,
                force_unique_generate_call=True,
                return_dict_in_generate=True,
                output_scores=True,
            )
        ids = written.sequences[0, -len(written.scores) :]
        log_ps = torch.stack(written.scores)[:, 0].float().log_softmax(1).gather(1, ids[:, None])
        is_word = ids < self._model.generation_config.eos_token_id
        cues = [
            Cue(utterance.start_s + first_s, utterance.start_s + min(last_s, length_s), text)
            for first_s, last_s, text in self._segments(ids.tolist(), length_s)
            if text and first_s < length_s
        ]
        return _Heard(cues, float(log_ps[is_word].mean()) if cues else -torch.inf)

    def _segments(self, ids: list[int], length_s: float) -> Iterator[tuple[float, float, str]]:
        """Words stand between timestamps. The last may lack its own."""
        zero = self._model.generation_config.no_timestamps_token_id + 1
        first_s, words = 0.0, []
        for token in [*ids, zero + round(length_s * STAMPS_A_SECOND)]:
            if token < zero:
                words.append(token)
                continue
            last_s = (token - zero) / STAMPS_A_SECOND
            text = self._tokenizer.decode(
                words, skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
            yield first_s, last_s, text.strip()
            first_s, words = last_s, []


def _load(name: str, dtype: torch.dtype) -> tuple[Any, Any, Any]:
    try:
        if transformers.AutoConfig.from_pretrained(name).model_type != "whisper":
            raise InputError(f"'{name}' is no Whisper model.")
        with no_loading_bar():
            model = transformers.WhisperForConditionalGeneration.from_pretrained(
                name, use_safetensors=True, dtype=dtype
            )
        features = transformers.WhisperFeatureExtractor.from_pretrained(name)
        return model, features, transformers.AutoTokenizer.from_pretrained(name)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        advice = "Check the name and the connection, or name another model or a folder"
        raise MissingDependencyError(
            f"The model '{name}' could not be loaded ({str(error).splitlines()[0]}).",
            Remedy(advice, argument="model"),
        ) from None


@contextmanager
def _quietly() -> Iterator[None]:
    """The library warns at every call of its own settings, about which a user can do nothing."""
    before = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        transformers.logging.set_verbosity(before)
