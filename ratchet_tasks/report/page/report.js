"use strict";
const PAGE = 100;
const root = document.documentElement;
// Set before the body is parsed, so that the entries beyond the first page are never laid out.
root.classList.add("scripted");

addEventListener("DOMContentLoaded", () => {
  const search = document.getElementById("search");
  const sections = [...document.querySelectorAll("section")].map((element) => ({
    element,
    more: element.querySelector(".more"),
    entries: [...element.querySelectorAll(".item")].map((item) => ({ item, tags: item.dataset.tags.split(" ") })),
    matching: [],
  }));

  function show(section, limit) {
    const visible = new Set(section.matching.slice(0, limit));
    for (const entry of section.entries) entry.item.classList.toggle("shown", visible.has(entry));
    const left = section.matching.length - visible.size;
    section.limit = limit;
    section.element.hidden = visible.size === 0;
    section.element.querySelector(".number").textContent = section.matching.length;
    section.more.hidden = left === 0;
    section.more.textContent = `Show ${Math.min(left, PAGE)} more of ${left}`;
  }

  function filter() {
    const tag = document.querySelector("[name=tag]:checked").value;
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (entry) =>
      (!tag || entry.tags.includes(tag)) &&
      words.every((word) => (entry.text ??= entry.item.textContent.toLowerCase()).includes(word));
    let found = 0;
    for (const section of sections) {
      section.matching = section.entries.filter(matches);
      found += section.matching.length;
      show(section, PAGE);
    }
    const told = `${found} ${found === 1 ? "entry matches" : "entries match"}`;
    document.getElementById("matches").textContent = tag || words.length ? told : "";
  }

  for (const section of sections) {
    section.more.addEventListener("click", () => {
      const next = section.matching[section.limit].item;
      show(section, section.limit + PAGE);
      next.querySelector("summary")?.focus();
    });
  }
  document.querySelector("nav").addEventListener("input", filter);
  document.getElementById("theme").addEventListener("click", () => {
    const now = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
    root.dataset.theme = now === "dark" ? "light" : "dark";
  });
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    } else if (event.key === "Escape") {
      search.value = "";
      filter();
    }
  });
  filter();
});
