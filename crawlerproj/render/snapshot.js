// The document as text, or null if it is longer than `most`. It is ES5, since both engines run it.
function snapshotTaker(given) {
  "use strict";
  var firstUrl = location.href.split("#")[0], serializer = new XMLSerializer();
  var shadowRoots = [];

  function cssOf(sheet) {
    return [].map.call(sheet.cssRules, function (rule) { return rule.cssText; }).join("\n");
  }

  // Writes into the markup what only the scripts knew, and switches them off.
  function freeze(root) {
    [].forEach.call(root.querySelectorAll("*"), function (node) {
      var tag = node.localName;
      if (node.shadowRoot) freeze(shadowRoots[shadowRoots.push(node.shadowRoot) - 1]);
      if (tag === "script" && !/json$/.test(node.type)) node.setAttribute("type", "text/plain");
      if (tag === "link" && node.rel === "modulepreload") node.rel = "prefetch";
      if (tag === "style" && node.sheet && !node.textContent.trim()) {
        node.textContent = cssOf(node.sheet).replace(/<\//g, "<\\/");
      }
      if (tag === "input" && node.type !== "password") {
        node.defaultChecked = node.checked;
        if (node.value !== node.defaultValue) node.defaultValue = node.value;
      }
      try {
        if (tag === "canvas") node.style.background = "url(" + node.toDataURL() + ") 0 0/100% 100%";
      } catch (error) { /* It shows an image from another origin. */ }
    });
    [].forEach.call(root.adoptedStyleSheets || [], function (sheet) {
      (root.body || root).appendChild(document.createElement("style")).textContent = cssOf(sheet);
    });
  }

  return function (most) {
    if (given.isCopy && document.head) {
      freeze(document);
      document.head.insertAdjacentHTML("afterbegin",
        '<meta http-equiv="Content-Security-Policy" content="script-src \'none\'"/>');
    }
    // After history.pushState, relative links start from the new address.
    if (location.href.split("#")[0] !== firstUrl && document.head &&
        !document.querySelector("base[href]")) {
      var base = document.createElement("base");
      base.setAttribute("href", location.href);
      document.head.insertBefore(base, document.head.firstChild);
    }
    var isHtml = document.contentType !== "application/xhtml+xml", parts = [];
    for (var node = document.firstChild; node; node = node.nextSibling) {
      var html = isHtml && node.outerHTML;
      if (html && shadowRoots.length) {
        html = node.cloneNode().outerHTML.slice(0, -7) + node.getHTML({ shadowRoots: shadowRoots });
      }
      parts.push(html || serializer.serializeToString(node));
    }
    var text = parts.join("\n");
    return text.length > most ? null : text;
  };
}
