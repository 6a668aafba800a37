"use strict";
// An entry is one row of the page: an element that came as HTML, or one of the rows of rows.py.
const VERDICTS = ["fail", "unjudged", "pass", "skipped"];
const entryOfElement = new WeakMap();

function make(name, className, ...children) {
  const element = document.createElement(name);
  element.className = className;
  element.append(...children);
  return element;
}

const addressOf = (id) => "#" + encodeURIComponent(id).replaceAll("%2F", "/");

class WrittenEntry {
  constructor(element) {
    this.element = element;
    this.id = element.id;
    this.tags = element.dataset.tags.split(" ");
    this.group = element.dataset.group ?? "";
    entryOfElement.set(element, this);
  }

  get text() {
    return (this.lowerCase ??= `${this.id} ${this.element.textContent}`.toLowerCase());
  }

  draw() {
    return this.element;
  }
}

class RowEntry {
  constructor(row) {
    this.row = row;
    this.id = row[0];
    this.tags = row[2].split(" ");
    this.group = row[3];
  }

  get text() {
    return (this.lowerCase ??= this.row.join(" ").toLowerCase());
  }

  draw() {
    if (!this.element) entryOfElement.set((this.element = this.build()), this);
    return this.element;
  }

  build() {
    const [id, title, , , took, gist, text] = this.row;
    if (!text) return make("p", "item line", title);
    const verdict = this.tags.find((tag) => VERDICTS.includes(tag)) ?? (this.tags.includes("error") ? "error" : "changed");
    const cut = id.indexOf("#");
    const [name, code] = title ? [title, id] : [id.slice(cut + 1), id.slice(0, cut)];
    const summary = make(
      "summary",
      "",
      make("span", `badge ${this.tags.includes("known") ? "known" : verdict}`, verdict),
      make("span", "title", name, " ", make("code", "", code)),
      ...this.tags.filter((tag) => tag !== verdict).map((tag) => make("span", `tag ${tag}`, tag)),
      make("span", "quiet took", took),
      make("span", "gist", gist),
    );
    const link = id ? [Object.assign(make("a", "link", "Link"), { href: addressOf(id) })] : [];
    return make("details", "item", summary, make("div", "body wide", make("pre", "", text), ...link));
  }
}

// The rows of each section.
async function unpackRows() {
  const packed = atob(document.getElementById("rows").textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = packed.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}
