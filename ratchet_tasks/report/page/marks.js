const MOST_MARKS = 200;

// Marks the words of a search in entries, and opens the folds that hide them, until `clear`.
class Marks {
  opened = [];
  marks = [];

  clear(spared) {
    for (const fold of this.opened) if (!spared?.contains(fold)) fold.open = false;
    for (const mark of this.marks) {
      const parent = mark.parentNode;
      mark.replaceWith(mark.textContent);
      parent.normalize();
    }
    Object.assign(this, { opened: [], marks: [] });
  }

  // Returns the first mark.
  show(item, words) {
    const pattern = new RegExp(words.map((word) => word.replace(/[$()*+./?[\\\]^{|}]/g, "\\$&")).join("|"), "giu");
    const heading = item.querySelector("summary") ?? item;
    const body = item.querySelector(".body");
    const inHeading = this.mark(heading, pattern);
    const title = `${item.id} ${heading.textContent}`.toLowerCase();
    if (!body || (!item.open && words.every((word) => title.includes(word)))) return inHeading[0];
    const inBody = this.mark(body, pattern);
    for (const mark of inBody.toReversed()) this.uncover(mark, item);
    return inBody[0] ?? inHeading[0];
  }

  mark(element, pattern) {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    const hits = [];
    while (hits.length < MOST_MARKS && walker.nextNode()) {
      if (walker.currentNode.parentNode.localName === "mark") continue;
      for (const hit of walker.currentNode.data.matchAll(pattern)) {
        if (hits.push([walker.currentNode, hit.index, hit[0].length]) === MOST_MARKS) break;
      }
    }
    // From the end, so that splitting a text leaves the earlier offsets right.
    const marks = hits.reverse().map(([text, start, length]) => {
      const word = text.splitText(start);
      word.splitText(length);
      const mark = make("mark", "", word.data);
      word.replaceWith(mark);
      return mark;
    });
    this.marks.push(...marks);
    return marks.reverse();
  }

  uncover(mark, item) {
    for (let fold = mark.closest("details"); item.contains(fold); fold = fold.parentNode.closest("details")) {
      if (!fold.open) this.opened.push(Object.assign(fold, { open: true }));
    }
    const scroller = mark.closest(".output") ?? mark.closest("pre");
    if (scroller && scroller.querySelector("mark") === mark) {
      scroller.scrollTop += mark.getBoundingClientRect().top - scroller.getBoundingClientRect().top - 40;
    }
  }
}
