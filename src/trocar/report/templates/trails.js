// Draws each point where it is in the frame that shows, with where it has just been.

const { size, trails } = JSON.parse(document.getElementById("answers").textContent);
const [video, layer] = [document.querySelector("video"), document.getElementById("trails")];
const cues = [...document.querySelectorAll("#cues button")];
const TRAIL_S = 1;
const SLACK_S = 0.002; // Times are rounded.
const COLOURS = ["#f0e442", "#56b4e9", "#1fd1a1", "#f29ad0", "#ffffff", "#ff8a3d"];

function shape(name, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.textContent = text;
  return node;
}

/** The place of the last time that is not after `now`, or -1. */
function rowAt(times, now) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= now + SLACK_S) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** A trail ends at a gap, and nothing is drawn within one. */
function draw({ track, instrument, frame, time_s, x, y }, now, named) {
  const at = rowAt(time_s, now);
  if (at < 0 || (now - time_s[at] > 0.02 && frame[at + 1] !== frame[at] + 1)) return [];
  let from = at;
  while (frame[from - 1] === frame[from] - 1 && now - time_s[from - 1] <= TRAIL_S) from--;
  const points = x.slice(from, at + 1).map((across, step) => `${across},${y[from + step]}`);
  const [color, unit] = [COLOURS[(track - 1) % COLOURS.length], size[0] / 100];
  const label = named.has(track) ? "" : `${instrument} ${track}`;
  named.add(track);
  return [
    shape("polyline", { points: points.join(" "), color }),
    shape("circle", { cx: x[at], cy: y[at], r: unit, color }),
    shape("text", { x: x[at] + 1.6 * unit, y: y[at], "font-size": 2.6 * unit, color }, label),
  ];
}

function show(now) {
  const named = new Set();
  layer.replaceChildren(...trails.flatMap((trail) => draw(trail, now, named)));
  for (const cue of cues) {
    cue.ariaCurrent = cue.dataset.start - SLACK_S <= now && now - SLACK_S <= cue.dataset.end;
  }
}

function follow(_, { mediaTime }) {
  show(mediaTime);
  video.requestVideoFrameCallback(follow);
}

function admitFailure() {
  document.getElementById("missing").hidden = !video.error;
}

for (const cue of cues) {
  cue.addEventListener("click", () => {
    video.currentTime = Number(cue.dataset.start) + SLACK_S;
  });
}
video.addEventListener("error", admitFailure);
admitFailure();
follow(null, { mediaTime: video.currentTime });
