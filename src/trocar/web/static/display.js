// Brightness, contrast and the magnifier's switch. They carry over from frame to frame.

import { find } from "./dom.js";
import { Store } from "./store.js";

export class Display {
  #store = new Store("display");
  #sliders = [find("#brightness"), find("#contrast")];
  magnifying = this.#store.get("magnifying") ?? true;

  constructor(onChange) {
    for (const slider of this.#sliders) {
      slider.value = this.#store.get(slider.id) ?? slider.defaultValue;
      slider.addEventListener("input", () => this.#apply());
    }
    find("#original").addEventListener("click", () => {
      for (const slider of this.#sliders) slider.value = slider.defaultValue;
      this.#apply();
    });
    find("#magnify").addEventListener("click", () => {
      this.magnifying = !this.magnifying;
      this.#apply();
      onChange();
    });
    this.#apply();
  }

  /** Move the slider "brightness" or "contrast" by so many steps. */
  adjust(name, steps) {
    find(`#${name}`).stepUp(steps);
    this.#apply();
  }

  #apply() {
    for (const { id, value } of this.#sliders) {
      find("#view").style.setProperty(`--${id}`, value);
      this.#store.set(id, value);
    }
    find("#magnify").ariaPressed = this.magnifying;
    this.#store.set("magnifying", this.magnifying);
  }
}
