// Uses two reports as a reader would, and prints what was seen. test_browser.py judges it.
const [playwright, executablePath, eventful, large] = process.argv.slice(2);
const args = ["gpu", "quic", "background-networking", "component-update", "sync"].map((x) => `--disable-${x}`);
const seen = { requests: [], complaints: [] };

async function open(browser, url, options) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(120_000);
  page.on("request", (request) => request.url() === url || seen.requests.push(request.url()));
  page.on("console", (message) => seen.complaints.push(message.text()));
  page.on("pageerror", (error) => seen.complaints.push(error.message));
  await page.goto(url);
  return page;
}

const visible = (page, selector) =>
  page.evaluate(
    (selector) => [...document.querySelectorAll(selector)].filter((x) => x.checkVisibility()).map((x) => x.innerText),
    selector,
  );
const ids = (page) => visible(page, ".title code");
const background = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function readEventful(page) {
  seen.title = await page.title();
  seen.headings = await visible(page, "h2");
  seen.order = await ids(page);
  seen.bars = await page.locator("svg title").allTextContents();
  seen.screenshotWidth = await page.locator("img").evaluate((image) => image.naturalWidth);
  seen.diff = await visible(page, ".removed, .added");
  await page.getByText("Vote 1").first().click();
  await page.getByText("transcript", { exact: true }).click();
  seen.jury = (await visible(page, ".item"))[1];

  await press(page, "/");
  await page.keyboard.type("ZEBRA broken");
  seen.searched = [await ids(page), await visible(page, "#matches")];
  await press(page, "Escape", "Tab", "ArrowRight");
  seen.filtered = await ids(page);
  seen.themes = [await background(page)];
  await press(page, "Tab", "Enter");
  seen.themes.push(await background(page));
  await press(page, "Tab", "Enter");
  seen.closedByKey = !(await page.locator(".item").first().evaluate((item) => item.open));
}

async function readLarge(page) {
  seen.pages = [(await ids(page)).length, await visible(page, ".more")];
  await page.evaluate(() => document.querySelector("section:last-of-type .more").focus());
  await press(page, "Enter");
  seen.pages.push((await ids(page)).length, await page.evaluate(() => document.activeElement.innerText));
  await press(page, "/");
  await page.keyboard.insertText("#c9998");
  seen.foundInLarge = await ids(page);
}

(async () => {
  const browser = await require(playwright).chromium.launch({ executablePath, args });
  try {
    await readEventful(await open(browser, eventful, { colorScheme: "light" }));
    const phone = await open(browser, eventful, { colorScheme: "dark", viewport: { width: 360, height: 700 } });
    seen.themes.push(await background(phone));
    seen.phoneWidth = await phone.evaluate(() => document.documentElement.scrollWidth);
    const unscripted = await open(browser, eventful, { javaScriptEnabled: false });
    seen.unscripted = await unscripted.locator(".title code:visible").allInnerTexts();
    await readLarge(await open(browser, large));
    console.log(JSON.stringify(seen));
  } finally {
    await browser.close();
  }
})();
