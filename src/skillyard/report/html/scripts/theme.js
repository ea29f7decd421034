"use strict";
// The scripts are joined in the page's head. They only show, hide and copy text; none of them writes markup.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const whenReady = (start) => document.addEventListener("DOMContentLoaded", start);

document.documentElement.classList.add("js");

whenReady(() => {
  const button = one("#theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const settings = document.documentElement.dataset;
  const isDark = () => (settings.theme ? settings.theme === "dark" : system.matches);
  const show = () => button.setAttribute("aria-pressed", isDark());
  button.addEventListener("click", () => {
    settings.theme = isDark() ? "light" : "dark";
    show();
  });
  system.addEventListener("change", show);
  show();
});
