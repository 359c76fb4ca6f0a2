"""What the browser tests share."""

from playwright.sync_api import expect

HOUSE = "The house is small."
UNSURE = "Dotted strokes snap."
PHONE = {"width": 375, "height": 667, "has_touch": True, "is_mobile": True}


def settled(page, text):
    expect(page.locator("#target[aria-busy=false]")).to_contain_text(text)
