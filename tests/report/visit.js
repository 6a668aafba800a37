// Uses reports as a reader would, and prints what was seen. test_browser.py judges it.
// Usage: visit.js PLAYWRIGHT CHROMIUM SCENE=URL...
const [playwright, executablePath, ...visits] = process.argv.slice(2);
const args = ["gpu", "quic", "background-networking", "component-update", "sync"].map((x) => `--disable-${x}`);
const seen = { requests: [], complaints: [] };
const PHONE = { viewport: { width: 320, height: 568 } };
let browser;

async function open(url, options = {}) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(120_000);
  page.on("request", (request) => /^(file|blob):/.test(request.url()) || seen.requests.push(request.url()));
  page.on("console", (message) => seen.complaints.push(message.text()));
  page.on("pageerror", (error) => seen.complaints.push(error.message));
  await page.goto(url);
  if (options.javaScriptEnabled !== false) await page.waitForSelector("html:not(.loading)");
  return page;
}

const visible = (page, selector, key = "innerText") =>
  page.$$eval(selector, (all, key) => all.filter((x) => x.checkVisibility()).map((x) => x[key]), key);
const ids = async (page) => (await visible(page, ".item", "id")).filter(Boolean);
const item = (page, slug) => page.locator(`.item[id$="${slug}"]`);
const background = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
const choose = (page, tag) => page.click(`[name=tag][value="${tag}"]`);

// Whether the last occurrence of a text is on the screen, with nothing over it and not scrolled away.
const inSight = (locator, text) =>
  locator.evaluate((element, text) => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const at = walker.currentNode.data.lastIndexOf(text);
      if (at < 0) continue;
      const range = new Range();
      range.setStart(walker.currentNode, at);
      range.setEnd(walker.currentNode, at + 1);
      const { x, y, width, height } = range.getBoundingClientRect();
      if (width && document.elementFromPoint(x + width / 2, y + height / 2) === walker.currentNode.parentNode) return true;
    }
    return false;
  }, text);

const place = (page) =>
  page.evaluate(() => {
    const item = document.activeElement.closest(".item");
    return item && [item.querySelector(".title").firstChild.data.trim(), item.open, Math.round(item.getBoundingClientRect().top)];
  });

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function search(page, text) {
  await press(page, "/");
  await page.keyboard.insertText(text);
  return { status: (await visible(page, "#matches"))[0], marks: await visible(page, "mark") };
}

// Each filter's own number, the number that the page then reports, and the entries that it then shows.
async function countFilters(page) {
  const counts = {};
  for (const [tag, number] of (await visible(page, "nav label")).slice(1).map((text) => text.split(" "))) {
    await choose(page, tag);
    counts[tag] = [Number(number), parseInt((await visible(page, "#matches"))[0]), (await visible(page, ".item")).length];
  }
  await choose(page, "");
  return counts;
}

const scenes = {
  async eventful(url, saw) {
    const page = await open(url, { colorScheme: "light" });
    saw.title = await page.title();
    saw.headings = await visible(page, "h2");
    saw.order = await ids(page);
    saw.screenshotWidth = await page.locator("img").evaluate((image) => image.naturalWidth);
    saw.diff = await visible(page, ".removed, .added");
    await search(page, "ZEBRA broken");
    saw.searched = await ids(page);
    await press(page, "Escape", "Tab", "ArrowRight");
    saw.filtered = await ids(page);
    saw.themes = [await background(page)];
    await press(page, "Tab", "Enter");
    saw.themes.push(await background(page));
    await press(page, "Tab", "Enter");
    saw.closedByKey = !(await item(page, "broken").evaluate((item) => item.open));
    await item(page, "rude").getByText("Vote 1").click();
    saw.jury = await item(page, "rude").innerText();
    saw.filters = await countFilters(page);
    const phone = await open(url, { colorScheme: "dark", ...PHONE });
    saw.themes.push(await background(phone));
    saw.phoneWidth = await phone.evaluate(() => document.documentElement.scrollWidth);
    const unscripted = await open(url, { javaScriptEnabled: false });
    saw.unscripted = [];
    for (const entry of await unscripted.locator(".item[id]:visible").all()) saw.unscripted.push(await entry.getAttribute("id"));
  },

  async shop(url, saw) {
    const page = await open(url);
    saw.bars = await page.$$eval("svg g", (bars) => bars.map((bar) => bar.textContent.trim().at(-1) + bar.getAttribute("class")));
    await item(page, "ten-percent-off").scrollIntoViewIfNeeded();
    saw.reasonInSight = await inSight(item(page, "ten-percent-off"), "expected 72.00");
    for (const slug of ["drawer-opens", "vouchers-are-taken"]) await item(page, slug).locator("summary").first().click();
    saw.address = page.url();
    saw.texts = Object.fromEntries(await page.$$eval(".item", (all) => all.map((x) => [x.id.split("#").pop(), x.innerText])));
    saw.hit = await search(page, "OKAPI");
    saw.hit.inSight = await inSight(page.locator("main"), "okapi");
    await press(page, "Escape");
    saw.afterSearch = [await visible(page, "mark"), await item(page, "total-is-logged").evaluate((item) => item.open)];
    saw.cut = await search(page, "aardvark");
    const phone = await open(url, PHONE);
    const first = phone.locator(".item").first();
    saw.onPhone = [await inSight(first, "An expired card"), await inSight(first, "suggests nothing")];
  },

  async outage(url, saw) {
    const page = await open(url);
    saw.headings = [...(await visible(page, "h1")), ...(await visible(page, "h2"))];
    saw.contributors = await page.$$eval(".contributors li", (all) => all.map((x) => [x.innerText, x.className]));
    saw.filters = await countFilters(page);
  },

  async ollama(url, saw) {
    const page = await open(url);
    const entry = page.locator(".item[open]").first();
    await entry.getByText("Vote 1").click();
    await entry.getByText("transcript", { exact: true }).first().click();
    await entry.locator(".fold[open] .fold[open]").scrollIntoViewIfNeeded();
    saw.text = await entry.innerText();
    saw.replyInSight = await inSight(entry, '"answer"');
  },

  async large(url, saw) {
    const page = await open(url);
    saw.groups = await visible(page, ".group > summary");
    saw.shown = (await visible(page, ".item")).length;
    const file = page.locator("section:last-of-type .group").first();
    await file.locator("summary").click();
    saw.more = await visible(page, ".more");
    await file.locator(".more").press("Enter");
    saw.paged = [await file.locator(".item").count(), (await place(page))[0]];
    await file.locator(".item").nth(150).locator("summary").click();
    saw.address = page.url();
    saw.places = [await place(page)];
    await press(page, "Escape");
    saw.places.push(await place(page));
    for (const tag of ["fail", "pass", ""]) await choose(page, tag);
    await press(page, "Escape");
    saw.places.push(await place(page));
    saw.found = await search(page, "[63999-");
    saw.found.titles = await visible(page, ".item .title");
    await press(page, "Escape");
    saw.places.push(await place(page));

    await page.evaluate((id) => (location.hash = encodeURIComponent(id)), process.env.DEEP_CASE);
    await page.waitForFunction(() => document.activeElement.textContent.includes("[30001-"));
    saw.deep = [(await place(page))[1], await inSight(page.locator("main"), "[30001-"), await visible(page, ".more")];
    const colleague = await open(saw.address);
    saw.sent = await place(colleague);
    await colleague.evaluate(() => (location.hash = "unit/gone"));
    saw.unknown = await colleague.locator("#matches:not(:empty)").innerText();
  },

  async printing(url, saw) {
    const page = await open(url);
    const counts = () => page.evaluate(() => [".item", ".more"].map((name) => document.querySelectorAll(name).length));
    await page.evaluate(() =>
      addEventListener("beforeprint", () => {
        window.printed = [...document.querySelectorAll(".item")].filter((item) => item.checkVisibility()).length;
      }),
    );
    const before = await counts();
    await page.pdf();
    saw.counts = [before, await page.evaluate(() => window.printed), await counts()];
  },

  // For the benchmark: the time from the request until a search has an answer.
  async opening(url, saw) {
    await (await browser.newPage()).close();
    const page = await open(url);
    await search(page, "[63999-");
    saw.milliseconds = await page.evaluate(() => performance.now());
  },
};

(async () => {
  browser = await require(playwright).chromium.launch({ executablePath, args });
  try {
    for (const [, name, url] of visits.map((visit) => visit.match(/(\w+)=(.*)/))) {
      await scenes[name](url, (seen[name] = {}));
      for (const context of browser.contexts()) await context.close();
    }
    console.log(JSON.stringify(seen));
  } finally {
    await browser.close();
  }
})();
