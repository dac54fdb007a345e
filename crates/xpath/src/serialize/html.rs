//! What the serializer knows about HTML's elements and attributes.

fn among(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(name))
}

/// An element that has no end tag.
pub(super) fn is_void(name: &str, html5: bool) -> bool {
    among("area base br col embed hr img input link meta param", name)
        || among(if html5 { "command keygen source track wbr" } else { "basefont frame isindex" }, name)
}

/// An element around which white space would show.
pub(super) fn is_inline(name: &str) -> bool {
    const INLINE: &str = "a abbr acronym applet area audio b basefont bdi bdo big br button canvas cite code data datalist del dfn em \
        embed font i iframe img input ins kbd label map mark math meter noscript object output picture progress q ruby s samp \
        select small span strike strong sub sup svg template textarea time tt u var video wbr";
    among(INLINE, name)
}

/// An element inside which white space matters.
pub(super) fn is_formatted(name: &str) -> bool {
    among("pre script style title textarea xmp", name)
}

/// An element whose text is not escaped.
pub(super) fn is_raw(name: &str) -> bool {
    among("script style", name)
}

pub(super) fn is_boolean_attribute(name: &str) -> bool {
    const BOOLEAN: &str = "async autofocus autoplay checked compact controls declare default defer disabled formnovalidate hidden \
        ismap loop multiple muted nohref noresize noshade novalidate nowrap open readonly required reversed selected";
    among(BOOLEAN, name)
}

pub(super) fn is_uri_attribute(element: &str, name: &str) -> bool {
    among(
        "action archive background cite classid codebase data datasrc formaction href icon longdesc manifest poster profile src usemap",
        name,
    ) || among("a", element) && among("name", name)
}

/// A namespace whose elements HTML5 writes without a prefix.
pub(super) fn is_native(uri: &str) -> bool {
    [crate::name::ns::XHTML, "http://www.w3.org/2000/svg", "http://www.w3.org/1998/Math/MathML"].contains(&uri)
}
