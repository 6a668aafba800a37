const MOST_OPENED = 5;
const root = document.documentElement;
// Set before the body is parsed, so that no entry is laid out before the lists are drawn.
root.classList.add("scripted", "loading");

// The search, the filters, the address, and the reader's place among the entries.
class Page {
  search = document.getElementById("search");
  status = document.getElementById("matches");
  marks = new Marks();
  words = [];
  // The entry that the reader last used.
  current = null;
  // The entry to come back to after a filter, and how far down the screen it stood.
  place = null;

  constructor(sections) {
    this.sections = sections;
    const main = document.querySelector("main");
    this.artifacts = main.dataset.artifacts;
    this.cutFiles = Number(main.dataset.filesLeftOut) + main.querySelectorAll(".cut").length;
  }

  filter() {
    const tag = document.querySelector("[name=tag]:checked").value;
    const words = (this.words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean));
    this.matches = (entry) => (!tag || entry.tags.includes(tag)) && words.every((word) => entry.text.includes(word));
    this.marks.clear(this.current?.element);
    for (const section of this.sections) section.select(this.matches, words.length > 0);
    const found = this.sections.reduce((sum, section) => sum + section.matching.length, 0);
    const told = `${found} ${found === 1 ? "entry matches" : "entries match"}`;
    this.status.replaceChildren(tag || words.length ? told : "", ...this.cutNotice());
  }

  cutNotice() {
    if (!this.words.length || !this.cutFiles) return [];
    const files = this.cutFiles === 1 ? "1 log is" : `${number(this.cutFiles)} logs are`;
    const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
    const command = `grep -rniF -e ${quoted(this.search.value.trim())} ${quoted(this.artifacts)}`;
    return [`. ${files} cut or left out here. To search them whole: `, make("code", "", command)];
  }

  draw(whole = false) {
    const focused = document.activeElement;
    for (const section of this.sections) section.draw(whole);
    if (focused.isConnected) focused.focus({ preventScroll: true });
  }

  refilter() {
    this.notePlace();
    this.filter();
    const place = this.place && this.matches(this.place.entry) ? this.place : null;
    const hits = this.words.length ? this.sections.flatMap((s) => s.matching.slice(0, MOST_OPENED)) : [];
    hits.splice(MOST_OPENED);
    for (const entry of place ? [...hits, place.entry] : hits) entry.section.include(entry);
    this.draw();
    const [firstMark] = hits.filter((hit) => hit.element?.isConnected).map((hit) => this.markIn(hit));
    if (place && !this.words.length) scrollBy(0, place.entry.element.getBoundingClientRect().top - place.top);
    else if (this.status.getBoundingClientRect().top < 0) this.status.scrollIntoView();
    firstMark?.scrollIntoView({ block: "nearest" });
  }

  markIn(entry) {
    return this.marks.show(entry.element, this.words);
  }

  notePlace() {
    const top = document.querySelector("nav").getBoundingClientRect().bottom;
    const inSight = (item) => {
      const box = item.getBoundingClientRect();
      return box.bottom > top && box.top < innerHeight;
    };
    // While a search or a filter hides the place, only using another entry moves it.
    const hidden = this.place && (this.words.length || !this.matches(this.place.entry));
    let item = this.current?.element;
    if (hidden && (!item || this.current === this.place.entry)) return;
    if (!item?.isConnected || !inSight(item)) {
      if (hidden || this.words.length) return;
      item = scrollY ? [...document.querySelectorAll(".item")].find(inSight) : null;
    }
    this.place = item && { entry: entryOfElement.get(item), top: item.getBoundingClientRect().top };
  }

  endSearch() {
    if (this.search.value) {
      this.search.value = "";
      this.refilter();
    }
    const { element } = this.place?.entry ?? this.current ?? {};
    if (element && !element.contains(document.activeElement) && !document.activeElement.closest("main")) {
      element.querySelector("summary")?.focus({ preventScroll: true });
    }
  }

  openAddress() {
    let id = location.hash.slice(1);
    if (!id) return;
    try {
      id = decodeURIComponent(id);
    } catch {
      // An id typed by hand may hold a bare percent sign.
    }
    const entry = this.sections.map((section) => section.entries.find((entry) => entry.id === id)).find(Boolean);
    if (!entry) return this.status.replaceChildren(`This run has no case ${id}`);
    if (!this.matches(entry)) {
      this.search.value = "";
      document.querySelector("[name=tag]").checked = true;
      this.filter();
    }
    entry.section.include(entry);
    this.draw();
    entry.element.open = true;
    entry.element.scrollIntoView();
    entry.element.querySelector("summary").focus({ preventScroll: true });
    this.current = entry;
  }

  use(event) {
    const entry = entryOfElement.get(event.target.closest(".item"));
    if (!entry) return;
    this.current = entry;
    const opening = event.type === "click" && !entry.element.open && event.target.closest("summary");
    if (opening && entry.id) history.replaceState(null, "", addressOf(entry.id));
    if (opening && this.words.length) setTimeout(() => this.words.length && this.markIn(entry));
  }

  listen() {
    for (const type of ["focusin", "click"]) addEventListener(type, (event) => this.use(event));
    document.querySelector("nav").addEventListener("input", () => this.refilter());
    addEventListener("hashchange", () => this.openAddress());
    addEventListener("beforeprint", () => this.draw(true));
    addEventListener("afterprint", () => this.draw());
    addEventListener("keydown", (event) => {
      if (event.key === "/" && event.target !== this.search) this.search.focus({ preventScroll: true });
      else if (event.key === "Escape") this.endSearch();
      else return;
      event.preventDefault();
    });
  }
}

function switchTheme() {
  const now = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = now === "dark" ? "light" : "dark";
}

addEventListener("DOMContentLoaded", async () => {
  try {
    const rows = await unpackRows();
    const page = new Page([...document.querySelectorAll("section")].map((it, at) => new Section(it, rows[at])));
    page.filter();
    page.draw();
    page.listen();
    root.classList.remove("loading");
    page.openAddress();
    document.getElementById("theme").addEventListener("click", switchTheme);
  } catch (error) {
    // Back to the page as it is without scripts, which is better than an empty one.
    root.className = "";
    throw error;
  }
});
