// An instrument's photo, on which its key points are placed by clicking.

import { action, call } from "../api.js";
import { all, clamp, html, svg } from "../dom.js";
import { button } from "./fields.js";

const LONGEST_PX = 1200;

/** A phone's photo is larger than a request may be. */
async function shrunk(file) {
  const image = await createImageBitmap(file).catch(() => {
    throw new Error("This browser can't read that picture. Use a JPEG or a PNG.");
  });
  const scale = Math.min(1, LONGEST_PX / Math.max(image.width, image.height));
  const canvas = new OffscreenCanvas(
    Math.ceil(image.width * scale),
    Math.ceil(image.height * scale),
  );
  const context = canvas.getContext("2d");
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 });
}

/** `keypoints` is the field that lists them. */
export function photoField(instrument, keypoints) {
  const image = html("img", { alt: "The instrument's picture", draggable: false });
  const dots = svg("svg", { "aria-hidden": true });
  const figure = html("div", { className: "figure photo" }, image, dots);
  const placing = html("select");
  const input = html("input", { type: "file", accept: "image/*" });
  const changed = () => field.dispatchEvent(new Event("input", { bubbles: true }));
  const remove = button("Remove the picture", () => {
    instrument.picture = null;
    changed();
  });
  const shown = html(
    "div",
    {},
    html(
      "label",
      { className: "field" },
      html("span", {}, "A click on the picture places"),
      placing,
    ),
    figure,
    html("p", {}, remove),
  );
  const label = html("label", { className: "field" }, html("span", {}, "Photo"), input);
  label.append(html("small", {}, "Without one, workers see a training frame."));
  const field = html("div", {}, label, shown);

  function draw() {
    const points = instrument.keypoints;
    const source =
      instrument.picture && `/owner/photos?name=${encodeURIComponent(instrument.picture)}`;
    shown.hidden = !source;
    if (source && image.getAttribute("src") !== source) image.src = source;
    const options = points.map((point, value) =>
      html("option", { value }, `${value + 1}. ${point.id}`),
    );
    placing.replaceChildren(html("option", { value: -1 }, "a new key point"), ...options);
    placing.value = points.findIndex((point) => !point.at);
    placing.parentElement.hidden = instrument.shape !== "keypoints";
    const dot = ({ at }, index) => {
      const place = { x: `${100 * at[0]}%`, y: `${100 * at[1]}%` };
      return svg(
        "svg",
        place,
        svg("circle", { r: 5 }),
        svg("text", { x: 12, y: -8 }, `${index + 1}`),
      );
    };
    dots.replaceChildren(
      ...points.flatMap((point, index) => (point.at ? [dot(point, index)] : [])),
    );
  }

  figure.onclick = ({ clientX, clientY }) => {
    if (instrument.shape !== "keypoints") return;
    const { left, top, width, height } = image.getBoundingClientRect();
    const exact = [(clientX - left) / width, (clientY - top) / height];
    const at = exact.map((share) => Number(clamp(share, 0, 1).toFixed(3)));
    const entry = all(".entry", keypoints)[placing.value];
    if (!entry) return keypoints.querySelector(".list").add({ at });
    for (const [axis, number] of all('[name="0"], [name="1"]', entry).entries()) {
      number.value = at[axis];
      number.dispatchEvent(new Event("input", { bubbles: true }));
    }
  };
  input.onchange = action(async () => {
    instrument.picture = await call("POST", "/api/owner/photos", await shrunk(input.files[0]));
    input.value = "";
    changed();
  });
  placing.oninput = (event) => event.stopPropagation();
  draw();
  return Object.assign(field, { draw });
}
