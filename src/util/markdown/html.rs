//! Renders Markdown from tasks, notes and sessions as HTML that is safe to embed in a page.
//!
//! The result runs no scripts and loads no resources: raw HTML is escaped, an image becomes a link,
//! and a link that is not `http`, `https` or `mailto` is rendered as its text.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd, html};

const ALLOWED_SCHEMES: [&str; 3] = ["http://", "https://", "mailto:"];

pub(crate) fn to_html(markdown: &str) -> String {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    // For each open link or image, whether it became an element.
    let mut links = Vec::new();
    let events = Parser::new_ext(markdown, options).filter_map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
        Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::Paragraph)),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
        Event::Start(
            Tag::Link {
                link_type,
                dest_url,
                ..
            }
            | Tag::Image {
                link_type,
                dest_url,
                ..
            },
        ) => {
            let scheme = if link_type == LinkType::Email {
                "mailto:"
            } else {
                ""
            };
            let is_inside_anchor = links.first() == Some(&true);
            let anchor = if is_inside_anchor {
                None
            } else {
                build_anchor_tag(&format!("{scheme}{dest_url}"))
            };
            links.push(anchor.is_some());
            anchor.map(|tag| Event::InlineHtml(tag.into()))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            links.pop()?.then(|| Event::InlineHtml("</a>".into()))
        }
        // The renderer would write an inline style, which the pages' policies forbid.
        Event::Start(Tag::Table(columns)) => {
            let columns = vec![pulldown_cmark::Alignment::None; columns.len()];
            Some(Event::Start(Tag::Table(columns)))
        }
        Event::TaskListMarker(is_checked) => {
            Some(Event::Text(if is_checked { "☑ " } else { "☐ " }.into()))
        }
        other => Some(other),
    });
    let mut page = String::with_capacity(markdown.len() * 3 / 2);
    html::push_html(&mut page, events);
    page
}

fn build_anchor_tag(url: &str) -> Option<String> {
    let has_scheme = |scheme: &&str| {
        let prefix = url.get(..scheme.len());
        prefix.is_some_and(|prefix| prefix.eq_ignore_ascii_case(scheme))
    };
    ALLOWED_SCHEMES.iter().any(has_scheme).then(|| {
        let url = html_escape::encode_double_quoted_attribute(url);
        format!(r#"<a href="{url}" target="_blank" rel="noopener noreferrer">"#)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn renders_only_formatting_and_web_links() {
        let link =
            r#"<a href="https://a.test/?b&amp;c" target="_blank" rel="noopener noreferrer">x</a>"#;
        for (markdown, html) in [
            ("**a** <b>c</b>", "<strong>a</strong> &lt;b&gt;c&lt;/b&gt;"),
            ("<script>x</script>", "&lt;script&gt;x&lt;/script&gt;"),
            ("[x](JavaScript:alert(1))", "x"),
            ("[x](java&#9;script:alert(1))", "x"),
            ("[x](/api/projects)", "x"),
            ("[x](https://a.test/?b&c)", link),
            ("![x](https://a.test/?b&c)", link),
            ("[![x](https://b.test)](https://a.test/?b&c)", link),
        ] {
            assert_eq!(to_html(markdown), format!("<p>{html}</p>\n"));
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn emits_only_allowed_tags(fragments in prop::collection::vec(prop::sample::select(&[
            "<script>", "<img src=x onerror=y>", "[", "![", "](", ")", "javascript:", "https://a", "\"",
            "<", ">", "\n", "\n\n", "```", "|a|\n|:-:|\n", "- [x] ", "# ", "*", " ", "<!--", "a@b.c",
        ][..]), 0..24)) {
            let allowed_tag = regex::bytes::Regex::new(concat!(
                r#"(?-u)^(/?(p|a|em|strong|del|code|pre|ul|ol|li|h[1-6]|blockquote|table|thead|tbody|tr|th|td)"#,
                r#"|[bh]r /|code class="[^"]*"|a href="(https://|mailto:)[^"]*" target="_blank" rel="[a-z ]*")>"#,
            )).unwrap();
            for tag in to_html(&fragments.concat()).split('<').skip(1) {
                prop_assert!(allowed_tag.is_match(tag.as_bytes()), "<{}", tag);
            }
        }
    }
}
