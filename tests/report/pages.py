"""What the browser tests do on a page again and again."""

from playwright.sync_api import expect

MARKUP = '</script><img src=x onerror="alert(1)">'


def ids(page):
    return page.locator("#features tbody td.id").all_inner_texts()


def row(page, feature_id):
    return page.locator("#features tbody tr").nth(ids(page).index(str(feature_id)))


def expect_open(page, feature_id):
    expect(page.locator("article h2")).to_have_text(f"Feature {feature_id}")


def with_filters(page):
    page.locator("#filters summary").click()
    return page


def is_on_screen(locator):
    return locator.evaluate("""(element) => {
        const { width, left, top, right, bottom } = element.getBoundingClientRect();
        return width > 0 && left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
    }""")


def mz_ticks(page):
    texts = page.locator(".spectrum > text[text-anchor=middle]").all_text_contents()
    return [float(text) for text in texts if text[0].isdigit()]
