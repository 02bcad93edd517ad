// A form that is made from a JSON schema. Each field edits `holder[key]` in place.

import { all, html } from "../dom.js";
import { linesOf } from "./forms.js";

const PARAGRAPHS = new Set(["text", "description", "help"]);

export const button = (textContent, onclick) =>
  html("button", { type: "button", textContent, onclick });

export const about = (schema) => html("small", {}, schema.description?.replaceAll("`", "") ?? "");

export class Fields {
  /**
   * `definitions` are the schema's. `own` has, by the title of an object's schema, a function that
   * gives the fields of such an object in place of the usual ones.
   */
  constructor(definitions, own) {
    this.definitions = definitions;
    this.own = own;
  }

  /** The schema with `anyOf` and `$ref` resolved. `kind` names the definition that it refers to. */
  resolved({ anyOf, $ref, ...schema }) {
    if (anyOf) {
      const nullable = anyOf.some((each) => each.type === "null");
      return { ...this.resolved(anyOf[0]), ...schema, nullable };
    }
    const kind = $ref?.split("/").at(-1);
    return { ...this.definitions[kind], ...schema, kind: kind ?? schema.kind };
  }

  /** A new object with every default. */
  blank(schema) {
    const entries = Object.entries(schema.properties).map(([key, given]) => {
      const empty = given.type === "array" ? [] : "";
      return [key, structuredClone("default" in given ? given.default : empty)];
    });
    return Object.fromEntries(entries);
  }

  of(schema, object, keys = Object.keys(schema.properties)) {
    return keys.map((key) => this.field(schema.properties[key], object, key));
  }

  field(given, holder, key) {
    const schema = this.resolved(given);
    const group = (...parts) =>
      html("fieldset", {}, html("legend", {}, schema.title), about(schema), ...parts);
    if (schema.type === "boolean") {
      const tick = this.#tick(holder[key], (checked) => {
        holder[key] = checked;
      });
      return html("label", { className: "tick" }, tick, ` ${schema.title}`, about(schema));
    }
    if (this.isGroup(schema)) return group(...this.contents(schema, holder, key));
    const control = this.#control(schema, holder, key);
    return html(
      "label",
      { className: "field" },
      html("span", {}, schema.title),
      control,
      about(schema),
    );
  }

  isGroup(schema) {
    return Boolean(schema.type === "object" || schema.prefixItems || schema.items?.$ref);
  }

  contents(schema, holder, key) {
    if (schema.prefixItems) return [this.#tuple(schema, holder, key)];
    if (schema.items) return [this.#list(this.resolved(schema.items), holder[key])];
    if (!schema.properties) return [this.#pairs(schema, holder, key)];
    return schema.nullable
      ? this.#optional(schema, holder, key)
      : this.#object(schema, holder[key]);
  }

  #object(schema, object) {
    return this.own[schema.kind]?.(this, schema, object) ?? this.of(schema, object);
  }

  #tick(checked, onChange) {
    const oninput = ({ target }) => onChange(target.checked);
    return html("input", { type: "checkbox", checked, oninput });
  }

  #control(schema, holder, key) {
    const isNumber = ["number", "integer"].includes(schema.type);
    const isList = schema.type === "array";
    let control;
    if (schema.enum) {
      const values = schema.nullable ? ["", ...schema.enum] : schema.enum;
      control = html("select", {}, ...values.map((value) => html("option", {}, value)));
    } else if (isList || PARAGRAPHS.has(key)) {
      control = html("textarea", { rows: key === "text" ? 8 : 2 });
      if (isList) control.placeholder = "One to a line";
    } else {
      control = html("input", isNumber ? { type: "number" } : {});
      if (isNumber) control.step = schema.type === "integer" ? 1 : "any";
      if ("minimum" in schema) control.min = schema.minimum;
      if ("maximum" in schema) control.max = schema.maximum;
    }
    control.name = key;
    control.required =
      !schema.nullable && Boolean(isNumber || (schema.minLength && !isList) || schema.pattern);
    control.value = isList ? holder[key].join("\n") : (holder[key] ?? "");
    control.oninput = () => {
      if (isList) holder[key] = linesOf(control.value);
      else if (!control.value && schema.nullable) holder[key] = null;
      else holder[key] = isNumber ? Number(control.value) : control.value;
    };
    return control;
  }

  #tuple(schema, holder, key) {
    const parts = [...(holder[key] ?? schema.prefixItems.map(() => null))];
    const controls = schema.prefixItems.map((each, at) => {
      const control = this.#control({ ...each, nullable: schema.nullable }, parts, at);
      control.ariaLabel = `${schema.title}, ${at ? "second" : "first"}`;
      return control;
    });
    const oninput = () => {
      holder[key] = parts.every((part) => part === null) ? null : [...parts];
    };
    return html("div", { className: "row", oninput }, ...controls);
  }

  #optional(schema, holder, key) {
    const inner = html("div");
    let kept = holder[key];
    const show = (isOn) => {
      kept ??= isOn ? this.blank(schema) : null;
      holder[key] = isOn ? kept : null;
      inner.replaceChildren(...(isOn ? this.#object(schema, kept) : []));
    };
    show(Boolean(kept));
    return [
      html("label", { className: "tick" }, this.#tick(Boolean(kept), show), " It has one"),
      inner,
    ];
  }

  /** A mapping from names to a text, or to several. */
  #pairs(schema, holder, key) {
    const value = schema.additionalProperties ?? Object.values(schema.patternProperties)[0];
    const properties = {
      name: { type: "string", minLength: 1, title: schema.columns[0] },
      value: { ...value, title: schema.columns[1] },
    };
    const rows = Object.entries(holder[key]).map(([name, value]) => ({ name, value }));
    const list = this.#list({ kind: "Entry", properties }, rows);
    list.addEventListener("input", () => {
      holder[key] = Object.fromEntries(rows.map(({ name, value }) => [name, value]));
    });
    return list;
  }

  /** Any change to its length or order is told as an `input` event, as a field's is. */
  #list(schema, items) {
    const noun = schema.noun ?? schema.kind.toLowerCase();
    const cards = html("div");
    const list = html("div", { className: "list" }, cards);
    const changed = () => list.dispatchEvent(new Event("input", { bubbles: true }));
    const card = (item) => {
      const summary = html("summary");
      const name = () => {
        summary.textContent = item.name || item.prompt || item.id || item.keypoint || `New ${noun}`;
      };
      const moveUp = ({ target }) => {
        const at = items.indexOf(item);
        if (!at) return;
        items.splice(at - 1, 2, item, items[at - 1]);
        node.after(node.previousElementSibling);
        target.focus();
        changed();
      };
      const remove = () => {
        items.splice(items.indexOf(item), 1);
        node.remove();
        list.lastElementChild.focus();
        changed();
      };
      const actions = html(
        "p",
        { className: "row" },
        button("Move up", moveUp),
        button(`Remove this ${noun}`, remove),
      );
      const node = html(
        "details",
        { className: "entry" },
        summary,
        ...this.#object(schema, item),
        actions,
      );
      node.addEventListener("input", name);
      name();
      return node;
    };
    list.add = (given = {}) => {
      items.push({ ...this.blank(schema), ...given });
      const node = cards.appendChild(card(items.at(-1)));
      node.open = true;
      all("input, textarea", node)[0].focus({ preventScroll: "at" in given });
      changed();
    };
    cards.append(...items.map(card));
    list.append(button(`Add ${/^[aeiou]/.test(noun) ? "an" : "a"} ${noun}`, () => list.add()));
    return list;
  }
}
