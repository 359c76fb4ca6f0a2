"""What the browser tests share."""

from playwright.sync_api import expect

HOUSE = "The house is small."
UNSURE = "Dotted strokes snap."
PHONE = {"width": 375, "height": 667, "has_touch": True, "is_mobile": True}


def settled(page, text):
    expect(page.locator("#target[aria-busy=false]")).to_contain_text(text)


def sign_in(page, key):
    page.fill("#key", key)
    page.keyboard.press("Enter")
    expect(page.locator("#key-form")).to_be_hidden()


def sentence(page, text):
    return page.locator(".sentence", has_text=text).first


def correct(page, old, new):
    sentence(page, old).click()
    page.fill("#correction-text", new)
    page.keyboard.press("Enter")


def alternative(page):
    """The best one in the open editor."""
    return page.locator("#alternatives button").first


def screenshots(page, path, full_page=False):
    """Wide and at 390 px, light and dark. In none may the page scroll sideways."""
    size = page.viewport_size
    for width, height in (1200, 760), (390, 760):
        page.set_viewport_size({"width": width, "height": height})
        for scheme in "dark", "light":
            page.emulate_media(color_scheme=scheme)
            name = f"{path}-{width}-{scheme}.png"
            page.screenshot(path=name, full_page=full_page, animations="disabled")
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
    page.set_viewport_size(size)


def choose(page, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_text("Translate files").click()
    chooser.value.set_files([upload(*each) for each in files.items()])


def upload(name, content):
    buffer = content if isinstance(content, bytes) else content.encode()
    return {"name": name, "mimeType": "", "buffer": buffer}


def drop(page, files):
    script = """(files) => {
        const transfer = new DataTransfer();
        for (const [name, text] of files) transfer.items.add(new File([text], name));
        return transfer;
    }"""
    page.dispatch_event(
        "#source",
        "drop",
        {"dataTransfer": page.evaluate_handle(script, [*map(list, files.items())])},
    )


def row(page, name):
    return page.locator(".file", has=page.get_by_text(name, exact=True))


def download(page, name):
    with page.expect_download() as started:
        row(page, name).locator(".download").click()
    return started.value.suggested_filename, started.value.path().read_text()


def names(page):
    return page.locator(".file:visible .name")


def delete(page, name):
    row(page, name).get_by_role("button", name="Delete").click()
    page.click("#agree")
