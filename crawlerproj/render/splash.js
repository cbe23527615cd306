// Runs in Splash before a page's own scripts, after clock.js and snapshot.js. Its engine knows ES5.
function preparePage(given) {
  "use strict";
  var clock = installClock(given.startOfRun), snapshot = snapshotTaker(given), unknown = [];

  // on_request never sees WebSockets, so a Content-Security-Policy blocks them. It also covers the
  // blank frames that a page can make, and stays in force after its element is removed.
  function closeOtherWaysOut() {
    var root = document.documentElement;
    var head = root.appendChild(element("head")), policy = element("meta");
    policy.setAttribute("http-equiv", "Content-Security-Policy");
    policy.setAttribute("content", ["connect", "child", "frame", "img", "media", "font", "object"]
      .join("-src 'none'; ") + "-src 'none'; form-action 'none'");
    head.appendChild(policy);
    root.removeChild(head);
  }

  // A request is the only way to reach the Lua script while the page is being parsed.
  function signalStart() {
    var request = new XMLHttpRequest();
    request.open("GET", given.signalUrl, false);
    try {
      request.send();
    } catch (aborted) {}
  }

  function element(name) {
    return document.createElementNS("http://www.w3.org/1999/xhtml", name);
  }

  function absolute(url) {
    var link = element("a");
    link.href = url;
    return link.href.split("#")[0];
  }

  // Splash can answer a request only with a data: URL, which has no status. So XMLHttpRequest is
  // replaced by one that reads the replies that the crawler has fetched.
  function Request() {
    this.upload = element("span");
    this.responseType = "";
    this.readyState = this.status = 0;
    this._listeners = {};
  }
  ["UNSENT", "OPENED", "HEADERS_RECEIVED", "LOADING", "DONE"].forEach(function (name, number) {
    Request[name] = Request.prototype[name] = number;
  });

  Request.prototype.open = function (method, url, isAsync) {
    this._asked = { method: String(method), url: absolute(url), headers: {}, isAsync: isAsync !== false };
    this._headers = {};
    this.status = 0;
    this.statusText = this.responseText = this.response = "";
    this.withCredentials = false;
    this._enter(Request.OPENED);
  };

  Request.prototype.send = function (body) {
    var request = this, asked = this._asked;
    if (typeof body === "string" && !asked.headers["content-type"] && !/^(get|head)$/i.test(asked.method)) {
      asked.headers["content-type"] = "text/plain;charset=UTF-8";
    }
    // Only text can be handed over. With another body, the crawler holds the request back.
    var isText = body === undefined || body === null || typeof body === "string";
    var key = JSON.stringify([isText ? asked.method : "FORM", asked.url, asked.headers, isText && body || ""]);
    var reply = /^https?:/.test(asked.url) && given.replies[key];
    // It stays unanswered in this round, so that no error handler runs for it.
    if (reply === undefined) return void unknown.push(key);
    if (!asked.isAsync) return this._receive(reply);
    clock.requests++;
    clock.soon(function () {
      clock.requests--;
      if (request._asked === asked) request._receive(reply);
    });
  };

  Request.prototype._receive = function (reply) {
    if (reply) {
      this.status = reply.status;
      this.responseURL = reply.url;
      this._headers = reply.headers;
      this._enter(Request.HEADERS_RECEIVED);
      this.response = this.responseText = reply.text;
      var type = /\bxml\b/.test(reply.headers["content-type"]) ? "text/xml" : "text/html";
      if (type === "text/xml" || this.responseType === "document") {
        this.responseXML = new DOMParser().parseFromString(reply.text, type);
      }
      if (this.responseType === "document") this.response = this.responseXML;
      if (this.responseType === "blob") this.response = new Blob([reply.text]);
      if (this.responseType === "json") this.response = jsonOrNull(reply.text);
    }
    this._enter(Request.DONE);
    this._fire(reply ? "load" : "error");
    this._fire("loadend");
  };

  function jsonOrNull(text) {
    try {
      return JSON.parse(text);
    } catch (error) {
      return null;
    }
  }

  Request.prototype._enter = function (state) {
    this.readyState = state;
    this._fire("readystatechange");
  };

  Request.prototype._fire = function (type) {
    var request = this, event = { type: type, target: this, currentTarget: this };
    [this["on" + type]].concat(this._listeners[type] || []).forEach(function (listener) {
      if (listener) listener.call(request, event);
    });
  };

  Request.prototype.addEventListener = function (type, listener) {
    this._listeners[type] = (this._listeners[type] || []).concat(listener);
  };
  Request.prototype.removeEventListener = function (type, listener) {
    this._listeners[type] = (this._listeners[type] || []).filter(function (each) {
      return each !== listener;
    });
  };
  Request.prototype.getResponseHeader = function (name) {
    return this._headers[name.toLowerCase()] || null;
  };
  Request.prototype.getAllResponseHeaders = function () {
    var headers = this._headers;
    return Object.keys(headers).map(function (name) {
      return name + ": " + headers[name] + "\r\n";
    }).join("");
  };
  Request.prototype.abort = function () {
    this._asked = null;
    this.readyState = Request.UNSENT;
  };
  Request.prototype.setRequestHeader = function (name, value) {
    this._asked.headers[String(name).toLowerCase()] = String(value);
  };
  Request.prototype.overrideMimeType = function () {};

  // The policy makes the real ones throw, which would end the script that opens one.
  function Silent() {
    this.readyState = 0;
    this.send = this.close = this.addEventListener = this.removeEventListener = function () {};
  }
  window.WebSocket = window.EventSource = Silent;

  // This engine skips every module, and any script with newer syntax.
  var unparsed = 0;
  window.addEventListener("error", function (event) {
    if (/^SyntaxError/.test(event.message) && !/JSON/.test(event.message)) unparsed++;
  });
  function skipped() {
    var hasFallback = document.querySelector("script[nomodule]");
    return unparsed + (hasFallback ? 0 : document.querySelectorAll("script[type=module]").length);
  }

  signalStart();
  closeOtherWaysOut();
  HTMLFormElement.prototype.submit = function () {};
  window.XMLHttpRequest = Request;
  // Without fetch, a page's own polyfill takes over, and that uses XMLHttpRequest.
  window.fetch = undefined;
  Object.defineProperty(window, "__crawlerproj", {
    value: {
      advance: function () { return clock.advance(); },
      result: function (most) {
        return JSON.stringify({ html: snapshot(most), data: unknown, skipped: skipped() });
      }
    }
  });
}
