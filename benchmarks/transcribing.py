"""`trocar transcribe` on the laparoscopy video, narrated by two synthesised voices over a hiss.

A model wrote the sentences. Real narration is harder: it has accents, echo, and people who talk
at once.
"""

import argparse
import re
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import jiwer
import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from scipy.signal import resample_poly

import trocar
from benchmarks.detecting import VIDEO
from tests.support.speech import with_sound
from trocar.study.enums import EntryKind
from trocar.study.media.timeline import read_timelines
from trocar.study.opening import open_study
from trocar.video.sound import RATE
from trocar.workflows import transcribing

VOICES = "en/en_US/john/medium/en_US-john-medium", "en/en_GB/cori/high/en_GB-cori-high"
SENTENCES = [
    "Lift the fundus of the gallbladder with the grasper.",
    "Open the peritoneum over the Calot triangle with the hook.",
    "Clear the fat from the cystic duct and the cystic artery.",
    "Stay close to the infundibulum, away from the common bile duct.",
    "Place two clips on the cystic duct with the clipper.",
    "Divide the duct between the clips with the scissors.",
    "Coagulate the liver bed with the bipolar.",
    "Wash the field with the irrigator and look for bile.",
    "Put the gallbladder into the specimen bag.",
    "Do not clip anything before the critical view of safety.",
    "Retract the omentum toward the left.",
    "Remove the trocars under direct vision.",
]
EACH, APART_S, VIDEO_S, HISS = 6, 6.5, 40, 0.01


def narrated(folder):
    """Each video's sentences by their start."""
    rng, videos = np.random.default_rng(0), {}
    for name in VOICES:
        model, _ = (
            hf_hub_download("rhasspy/piper-voices", name + e) for e in (".onnx", ".onnx.json")
        )
        voice, steady = PiperVoice.load(model), SynthesisConfig(noise_scale=0, noise_w_scale=0)
        for first in range(0, len(SENTENCES), EACH):
            sound = rng.normal(0, HISS, VIDEO_S * RATE).astype(np.float32)
            said = {1 + APART_S * at: text for at, text in enumerate(SENTENCES[first:][:EACH])}
            for start_s, text in said.items():
                [chunk] = voice.synthesize(text, steady)
                samples = 0.7 * resample_poly(chunk.audio_float_array, RATE, chunk.sample_rate)
                sound[round(start_s * RATE) :][: len(samples)] += samples
            videos[with_sound(VIDEO, folder / f"{Path(name).name}-{first}.mkv", {0: sound})] = said
    return videos


def words(texts):
    return " ".join(re.findall(r"[a-z0-9]+", " ".join(texts).lower()))


def measure(videos, folder, model):
    said, heard, late_s, took_s = [], [], [], 0
    for at, (video, sentences) in enumerate(videos.items()):
        study = trocar.init_study(folder / str(at), preset="cholecystectomy")
        began_s = time.process_time()
        trocar.transcribe_narration(study, video, model=model)
        took_s += time.process_time() - began_s
        with open_study(study) as opened:
            [timeline] = read_timelines(opened).values()
        drafts = timeline.of_kind(EntryKind.INSTRUCTION)
        said, heard = [*said, words(sentences.values())], [*heard, words(e.text for e in drafts)]
        late_s += [min(abs(e.start_s - start_s) for e in drafts) for start_s in sentences]
    speed = VIDEO_S * len(videos) / took_s
    return (
        f"word error rate {jiwer.wer(said, heard):.1%} of {len(' '.join(said).split())} words, "
        f"starts within {max(late_s):.2f} s, {speed:.1f} s of video a CPU second"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["openai/whisper-base", transcribing.MODEL])
    with tempfile.TemporaryDirectory() as scratch:
        videos = narrated(Path(scratch))
        for at, model in enumerate(parser.parse_args().models):
            print(f"{model}: {measure(videos, Path(scratch, f'{at}'), model)}")
            with patch.object(transcribing, "terms_of", lambda _: []):
                print(f"  with no prompt: {measure(videos, Path(scratch, f'{at}-plain'), model)}")


if __name__ == "__main__":
    main()
