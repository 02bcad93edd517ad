// A group of the menu closes on Escape, and when a click or the focus goes elsewhere.

const opened = () => document.querySelector(".menu details[open]");

for (const type of ["click", "focusin"]) {
  addEventListener(type, ({ target }) => {
    if (opened() && !opened().contains(target)) opened().open = false;
  });
}
addEventListener("keydown", ({ key }) => {
  if (key !== "Escape" || !opened()) return;
  opened().querySelector("summary").focus();
  opened().open = false;
});
