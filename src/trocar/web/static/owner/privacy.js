// Drawing privacy masks and the crop on a frame. Each box can also be typed, in percent.

import { action, showProblem } from "../api.js";
import { clamp, find, html, svg } from "../dom.js";
import { reviewAndApply } from "./applying.js";
import { button } from "./fields.js";
import { goTo } from "./forms.js";

const EDGES = ["left", "top", "right", "bottom"];
const WHOLE = [0, 0, 1, 1];
const SMALLEST = 0.005;

const { privacy, seen, videos } = JSON.parse(find("#given").textContent);
const stored = JSON.stringify(privacy);
const tables = videos.map(({ own }) => privacy.procedures[own]);
const [picture, boxes, form] = ["#picture", "#boxes", "#privacy"].map(find);
let isApplied = false;

const chosen = () => find("#video").selectedIndex;
/** The table that an edit goes into: the video's own, or else the study's. */
const edited = () => tables[chosen()] ?? privacy;
const setting = (key) => edited()[key] ?? privacy[key];
const isChanged = () => JSON.stringify(privacy) !== stored;

function set(key, value) {
  edited()[key] = value;
  draw();
  list();
}

function draw(sketch) {
  const path = ([left, top, right, bottom]) => `M${left},${top}H${right}V${bottom}H${left}z`;
  const masks = [...setting("masks"), ...(sketch ? [sketch] : [])];
  boxes.replaceChildren(
    svg("path", { class: "cropped", d: path(WHOLE) + path(setting("crop")) }),
    ...masks.map((box) => svg("path", { class: "mask", d: path(box) })),
  );
  find("#save").textContent = isChanged() ? "Review and apply" : "Nothing more to hide";
}

function list() {
  const row = (name, box, onEdit, last) => {
    const inputs = EDGES.map((edge, at) => {
      const oninput = ({ target }) => {
        box[at] = target.value / 100;
        onEdit();
        draw();
      };
      const limits = { type: "number", min: 0, max: 100, step: "any", required: true };
      const value = Number((100 * box[at]).toFixed(2));
      return html("input", {
        ...limits,
        value,
        oninput,
        ariaLabel: `${name}, ${edge}`,
        title: edge,
      });
    });
    return html("fieldset", { className: "row box" }, html("legend", {}, name), ...inputs, last);
  };
  const [crop, masks] = structuredClone([setting("crop"), setting("masks")]);
  const keep = (values) => () => Object.assign(edited(), values);
  const without = (box) => () =>
    set(
      "masks",
      masks.filter((other) => other !== box),
    );
  find("#listed").replaceChildren(
    html("small", {}, "Left, top, right and bottom, in percent of the picture."),
    row(
      "Part to keep",
      crop,
      keep({ crop }),
      button("All", () => set("crop", WHOLE)),
    ),
    ...masks.map((box, at) =>
      row(`Mask ${at + 1}`, box, keep({ masks }), button("Remove", without(box))),
    ),
  );
}

function showVideo() {
  showProblem(null);
  picture.src = `/api/owner/videos/${videos[chosen()].id}/picture?at=${find("#moment").value}`;
  find("#own").checked = Boolean(tables[chosen()]);
  draw();
  list();
}

function placeOf({ clientX, clientY }) {
  const { left, top, width, height } = picture.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map((share) => clamp(share, 0, 1));
}

boxes.addEventListener("pointerdown", (down) => {
  const [x, y] = placeOf(down);
  const boxTo = (event) => {
    const [u, v] = placeOf(event);
    const box = [Math.min(x, u), Math.min(y, v), Math.max(x, u), Math.max(y, v)];
    return box.map((edge) => Number(edge.toFixed(4)));
  };
  boxes.setPointerCapture(down.pointerId);
  boxes.onpointermove = (event) => draw(boxTo(event));
  boxes.onpointerup = (event) => {
    const box = boxTo(event);
    if (Math.min(box[2] - box[0], box[3] - box[1]) < SMALLEST) return;
    if (form.elements.tool.value === "crop") set("crop", box);
    else set("masks", [...setting("masks"), box]);
  };
  boxes.onlostpointercapture = () => {
    boxes.onpointermove = boxes.onpointerup = null;
    draw();
  };
});

// A video's own settings start as a copy of the study's, so that nothing hidden comes back.
find("#own").addEventListener("change", ({ target }) => {
  const table = tables[chosen()];
  if (target.checked) {
    const names = [videos[chosen()].name.replace(/[*?]/g, "?")];
    tables[chosen()] = { names, ...structuredClone({ crop: privacy.crop, masks: privacy.masks }) };
    privacy.procedures.unshift(tables[chosen()]);
  } else if (confirm(`Drop the masks of ${table.names.join(", ")}, and use the study's?`)) {
    privacy.procedures.splice(privacy.procedures.indexOf(table), 1);
    for (const at of tables.keys()) if (tables[at] === table) tables[at] = undefined;
  }
  showVideo();
});

const apply = action(async () => {
  const url = await reviewAndApply({ settings: { privacy }, seen });
  isApplied = Boolean(url);
  if (url) goTo(url);
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  apply();
});
find("#add").addEventListener("click", () => {
  set("masks", [...setting("masks"), [0, 0, 0.3, 0.1]]);
  find("#listed > :last-child input").focus();
});
for (const control of ["#video", "#moment"]) find(control).addEventListener("change", showVideo);
picture.addEventListener("load", () => {
  picture.parentElement.style.setProperty("--ratio", picture.naturalWidth / picture.naturalHeight);
});
picture.addEventListener("error", () =>
  showProblem("That video can't be read. Its file may have moved."),
);
addEventListener("beforeunload", (event) => isChanged() && !isApplied && event.preventDefault());
showVideo();
