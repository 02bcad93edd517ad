"""Clips of test videos, and reading them back in Python and in a browser."""

from fractions import Fraction

import av

from tests.support.protocols import set_settings
from tests.support.videos import index_in, picture, write_video
from trocar import init_study
from trocar.protocol.sections import Privacy
from trocar.study.media.frames import count_frames
from trocar.study.media.imported_clips import add_imported_clip
from trocar.video.reader import Video
from trocar.video.recording import Recording

NTSC = Fraction(30000, 1001)

STEP_THROUGH = """async (steps) => {
  const video = document.querySelector("video");
  const canvas = new OffscreenCanvas(192, 144).getContext("2d", { willReadFrequently: true });
  const seen = [];
  while (video.seeking || video.readyState < 2) await new Promise(requestAnimationFrame);
  for (const label of steps) {
    const sought = new Promise((done) => video.addEventListener("seeked", done, { once: true }));
    document.querySelector(`[aria-label="${label}"]`).click();
    await sought;
    await new Promise(requestAnimationFrame);
    canvas.drawImage(video, 0, 0);
    const isSet = (bit) => canvas.getImageData(16 * bit + 8, 8, 1, 1).data[1] > 128;
    seen.push([...Array(12).keys()].reduce((sum, bit) => sum + (isSet(bit) << bit), 0));
  }
  return seen;
}"""
"""Presses the player's buttons, and gives the index that is drawn in the picture after each."""
THERE_AND_BACK = ["A frame on"] * 100 + ["A frame back"] * 100


def numbered_video(path, indices, **how):
    return write_video(path, [picture(index) for index in indices], **how)


def init_clip_study(folder, **settings):
    """The cataract preset, with a task about clips. Settings are by dotted keys."""
    question = {"id": "comment", "kind": "text", "prompt": "What went well?", "task": "watch"}
    asked = {
        "questions": [question],
        "tasks": [{"id": "watch", "item_type": "clip"}],
    }
    set_settings(init_study(folder), asked | settings)
    return folder


def add_clip(study, frames=10, rate=25, procedure=None, cleared=False):
    """A new clip, whose frames are numbered from a hundred times the number of items before it."""
    number = count_frames(study)
    path = study.folder.parent / f"patient-name-{number}.mp4"
    numbered_video(path, range(100 * number, 100 * number + frames), rate=rate)
    return add_imported_clip(study, path, procedure, cleared=cleared)


def recording_of(*paths, **privacy):
    return Recording([Video(path) for path in paths], Privacy(**privacy))


def images_in(path):
    """Every frame that the file holds, whatever an edit list says."""
    with av.open(str(path), options={"ignore_editlist": "1"}) as file:
        return [frame.to_image() for frame in file.decode(video=0)]


def indices_in(path):
    return [index_in(image) for image in images_in(path)]
