// Runs in Chromium before a page's own scripts, after clock.js and snapshot.js.
function preparePage(given) {
  "use strict";
  // WebRTC opens sockets that bypass both Playwright's routes and the resolver.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) {
    delete window[name];
  }
  window.open = () => null;
  if (!given.isLogin) HTMLFormElement.prototype.submit = () => {};
  if (window !== top) return;
  const stores = () => [localStorage, sessionStorage];
  given.storage.forEach((items, index) => Object.assign(stores()[index], items));

  const realFrame = requestAnimationFrame.bind(window);
  const clock = installClock(given.startOfRun), snapshot = snapshotTaker(given);
  const realFetch = fetch.bind(window);
  let destination = null, isWatched = false, shownFirst = null;
  // The load event is no use, since it never fires on a page that calls stop().
  const loaded = new Promise((resolve) => document.addEventListener("readystatechange", () => {
    if (document.readyState === "complete") clock.soon(resolve);
  }));

  // Counts an open request. The count drops one task later, after the reply's handlers have run.
  function begin() {
    let isOpen = true;
    clock.requests++;
    return () => {
      if (isOpen) clock.soon(() => clock.requests--);
      isOpen = false;
    };
  }

  function countCalls(owner, name) {
    const real = owner[name];
    owner[name] = function (...values) {
      return real.apply(this, values).finally(begin());
    };
  }
  countCalls(window, "fetch");
  for (const name of ["arrayBuffer", "blob", "json", "text"]) countCalls(Response.prototype, name);

  const send = XMLHttpRequest.prototype.send;
  XMLHttpRequest.prototype.send = function (...values) {
    send.apply(this, values);
    if (this.readyState === this.DONE) return;
    const end = begin();
    this.addEventListener("loadend", end);
    // Opening it again drops the request without an event.
    this.open = function (...others) {
      end();
      return XMLHttpRequest.prototype.open.apply(this, others);
    };
  };

  // The crawler follows a navigation itself, as a redirect.
  window.navigation?.addEventListener("navigate", (event) => {
    if (event.destination.sameDocument) return;
    if (!given.isLogin) event.preventDefault();
    const isForm = event.formData || event.sourceElement?.closest("form, button, input");
    const isElsewhere = event.destination.url.split("#")[0] !== location.href.split("#")[0];
    const isWeb = /^https?:/.test(event.destination.url);
    const leaves = given.isLogin || (isElsewhere && !isForm && shownFirst === null);
    if (isWeb && leaves && event.downloadRequest === null) {
      destination = event.destination.url;
    }
  });

  // Only a page that watches the scrolling needs to see each screen.
  const watchers = [[EventTarget, "addEventListener"], [IntersectionObserver, "observe"]];
  for (const [{ prototype }, name] of watchers) {
    const real = prototype[name];
    prototype[name] = function (...values) {
      isWatched ||= name === "observe" || values[0] === "scroll";
      return real.apply(this ?? window, values);
    };
  }
  const painted = () => new Promise((done) => realFrame(() => realFrame(() => done(true))));
  const scrolls = (box) => box.scrollHeight > box.clientHeight &&
    (box === document.scrollingElement || /auto|scroll/.test(getComputedStyle(box).overflowY));
  const boxes = () => [...document.querySelectorAll("*")].filter(scrolls);
  let stepsLeft = 100;

  // Moves down by one screen. Returns false when there is nothing more to see.
  async function scroll() {
    if (destination !== null || stepsLeft < 0) return false;
    isWatched ||= Boolean(window.onscroll || document.onscroll);
    if (shownFirst === null) {
      shownFirst = [...document.querySelectorAll("body *")];
      if (isWatched) return painted();
    }
    const moved = stepsLeft-- && boxes().find((box) => {
      const before = box.scrollTop;
      box.scrollBy({ top: isWatched ? box.clientHeight : box.scrollHeight, behavior: "instant" });
      return box.scrollTop > before;
    });
    if (!moved) {
      stepsLeft = -1;
      if (shownFirst.every((each) => each.isConnected)) return false;
      // A long list may keep only the rows in view.
      for (const box of boxes()) box.scrollTo({ top: 0, behavior: "instant" });
    }
    const isAtTheEnd = moved && moved.scrollHeight - moved.scrollTop - moved.clientHeight < 2;
    clock.extend(isAtTheEnd ? 3000 : 300);
    return painted();
  }

  Object.defineProperty(window, "__crawlerproj", {
    value: {
      loaded,
      scroll,
      extend: clock.extend,
      leaves: () => destination !== null,
      storage: () => stores().map((store) => ({ ...store })),
      // Once this is answered, the crawler has seen the requests that were made before it.
      flush: () => realFetch(given.flushUrl, { mode: "no-cors" }).then(() => {}, () => {}),
      advance: () => destination !== null || clock.advance(),
      result: (most) => destination === null ? { html: snapshot(most) } : { destination },
    },
  });
}
