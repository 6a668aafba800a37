const PAGE = 100;
const MOST_ALIKE = 10;
// Past this many entries in a section, a file in which every case passed is printed as one line.
const MOST_PRINTED = 5000;
const number = (value) => value.toLocaleString("en");

// Entries and groups, of which only those between `from` and `to` are in the document.
class List {
  constructor(element) {
    this.element = element;
    this.reset();
  }

  reset() {
    Object.assign(this, { children: [], from: 0, to: PAGE });
  }

  include(child) {
    const at = this.children.indexOf(child);
    if (at < this.from || at >= this.to) [this.from, this.to] = [Math.max(at - PAGE, 0), at + PAGE];
  }

  draw(whole = false) {
    const { children } = this;
    const [from, to] = whole ? [0, children.length] : [this.from, this.to];
    const drawn = new DocumentFragment();
    if (from > 0) drawn.append(this.button("earlier", from, from - 1, { from: Math.max(from - PAGE, 0) }));
    for (const child of children.slice(from, to)) drawn.append(child.draw(whole));
    if (to < children.length) drawn.append(this.button("more", children.length - to, to, { to: to + PAGE }));
    this.element.replaceChildren(drawn);
  }

  button(word, hidden, next, wider) {
    const button = make("button", "more", `Show ${Math.min(hidden, PAGE)} ${word} of ${number(hidden)}`);
    button.addEventListener("click", () => {
      Object.assign(this, wider).draw();
      this.children[next].element.querySelector("summary")?.focus();
    });
    return button;
  }
}

// The entries of one file, or of one cause, under a heading that folds them.
class Group {
  constructor(name, section) {
    Object.assign(this, { name, section, list: new List(make("div", "members")) });
  }

  get open() {
    // A long list of like failures would push the next cause off the screen.
    const crowds = !this.section.element.matches(".idle") && this.list.children.length > MOST_ALIKE;
    return this.chosen ?? (this.section.opensGroups && !crowds);
  }

  draw(whole) {
    this.element ??= this.build();
    const tally = new Map();
    for (const entry of this.list.children) for (const tag of entry.tags) tally.set(tag, (tally.get(tag) ?? 0) + 1);
    // The section says so already.
    tally.delete("regression");
    this.tally.replaceChildren(...[...tally].map(([tag, n]) => make("span", `count ${tag}`, `${number(n)} ${tag}`)));
    const dull = tally.get("pass") === this.list.children.length && this.section.matching.length > MOST_PRINTED;
    this.element.open = whole ? !dull : this.open;
    if (this.element.open) this.list.draw(whole);
    else this.list.element.replaceChildren();
    return this.element;
  }

  build() {
    this.tally = make("span", "tally");
    const summary = make("summary", "", make("span", "title", this.name), this.tally);
    summary.addEventListener("click", (event) => {
      event.preventDefault();
      this.chosen = !this.open;
      this.draw();
    });
    return make("details", "group", summary, this.list.element);
  }
}

class Section {
  constructor(element, rows) {
    this.element = element;
    this.list = new List(element.querySelector(".items"));
    const written = [...element.querySelectorAll(".item")].map((item) => new WrittenEntry(item));
    this.entries = written.concat(rows.map((row) => new RowEntry(row)));
    this.groups = new Map();
    for (const entry of this.entries) {
      entry.section = this;
      if (entry.group && !this.groups.has(entry.group)) this.groups.set(entry.group, new Group(entry.group, this));
    }
  }

  select(matches, searching) {
    this.matching = this.entries.filter(matches);
    this.opensGroups = this.matching.length <= PAGE;
    this.list.reset();
    for (const group of this.groups.values()) {
      group.list.reset();
      // A fold that the reader closed must not hide a hit.
      if (searching && !group.chosen) group.chosen = undefined;
    }
    for (const entry of this.matching) {
      const group = this.groups.get(entry.group);
      if (!group?.list.children.length) this.list.children.push(group ?? entry);
      group?.list.children.push(entry);
    }
    this.opensGroups ||= this.list.children.length === 1;
  }

  // Makes the next `draw` show a matching entry.
  include(entry) {
    const group = this.groups.get(entry.group);
    this.list.include(group ?? entry);
    group?.list.include(entry);
    if (group && !group.open) group.chosen = true;
  }

  draw(whole) {
    this.element.hidden = this.matching.length === 0;
    this.element.querySelector(".number").textContent = this.matching.length;
    this.list.draw(whole);
  }
}
