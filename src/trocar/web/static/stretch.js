// Playing one stretch of a procedure: its silent video, its sound, or both together.

import { find } from "./dom.js";

const button = find("#play");
const video = find("video");
const sound = find("audio");
const media = [video, sound].filter(Boolean);

function stop() {
  for (const each of media) each.pause();
  button.ariaPressed = false;
}

function play() {
  if (video) video.currentTime = Number(button.dataset.start);
  sound?.load();
  button.ariaPressed = true;
  Promise.all(media.map((each) => each.play())).catch(stop);
}

button.addEventListener("click", () => (button.ariaPressed === "true" ? stop() : play()));
(sound ?? video).addEventListener("ended", stop);
video?.addEventListener("timeupdate", () => {
  if (video.currentTime < Number(button.dataset.end)) return;
  video.pause();
  if (!sound) stop();
});
