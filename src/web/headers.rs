//! Reading a request's headers, and the headers that protect every response.

use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::Response;

/// Nothing is loaded from elsewhere, and no text can become a script.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
                              img-src 'self' data:; connect-src 'self'; form-action 'self'; \
                              base-uri 'none'; frame-ancestors 'none'";
/// A browser's own PDF viewer does not start under the full policy.
const PDF_CONTENT_POLICY: &str = "frame-ancestors 'none'";

/// Each value of the header that is readable text.
pub fn header_values(
    headers: &HeaderMap,
    name: impl header::AsHeaderName,
) -> impl Iterator<Item = &str> {
    headers
        .get_all(name)
        .into_iter()
        .filter_map(|value| value.to_str().ok())
}

/// Whether a page of another site made the browser send this request.
///
/// Browsers say where a request comes from. A client that says nothing is no browser, so it cannot
/// have been tricked into sending its user's cookie.
pub fn is_from_another_site(headers: &HeaderMap) -> bool {
    if let Some(site) = header_values(headers, "sec-fetch-site").next() {
        return site != "same-origin";
    }

    let our_host = header_values(headers, header::HOST).next();
    header_values(headers, header::ORIGIN).any(|origin| {
        let origin_host = origin.split_once("://").map(|(_scheme, host)| host);
        origin_host != our_host
    })
}

/// Adds each protective header that the handler has not set itself.
pub async fn with_safe_headers(mut response: Response) -> Response {
    let headers = response.headers_mut();
    let is_pdf = headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind == "application/pdf");
    let policy = if is_pdf {
        PDF_CONTENT_POLICY
    } else {
        CONTENT_POLICY
    };

    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
    ] {
        headers
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}
