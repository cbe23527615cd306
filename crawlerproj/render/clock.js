// A virtual clock, in ES5 since both engines run it. It stops while a request is open and otherwise
// jumps from timer to timer, so neither a slow server nor a slow machine changes a page.
function installClock(startOfRun) {
  "use strict";
  var HORIZON = 3000, FRAME = 100, horizon = HORIZON;
  // Each read advances the clock a little, so that a busy-wait loop ends.
  var MS_PER_READ = 0.01;
  var RealDate = Date, realTimeout = window.setTimeout.bind(window);
  var timers = Object.create(null), lastId = 0, now = 0, reads = 0, isRunning = false;
  var clock = { requests: 0 };

  function elapsed() {
    return now + MS_PER_READ * reads++;
  }

  function schedule(work, delay, values, repeats) {
    delay = Math.max(Number(delay) || 0, 4);
    timers[++lastId] = { work: work, due: now + delay, values: values, period: repeats && delay };
    return lastId;
  }

  function nextId(until) {
    var next = null;
    for (var id in timers) {
      if (timers[id].due <= until && (next === null || timers[id].due < timers[next].due)) next = id;
    }
    return next;
  }

  function runTimers(until) {
    var id = clock.requests ? null : nextId(until);
    isRunning = id !== null;
    if (!isRunning) return;
    var timer = timers[id];
    now = timer.due;
    if (timer.period) timer.due += timer.period;
    else delete timers[id];
    clock.soon(function () { runTimers(until); });
    if (typeof timer.work === "function") timer.work.apply(window, timer.values);
    else (0, eval)(String(timer.work));
  }

  clock.soon = function (work) {
    realTimeout(work, 0);
  };

  // Lets more time pass, after something was done to the page.
  clock.extend = function (time) {
    horizon = Math.max(horizon, now + (time || HORIZON));
  };

  // Starts the next batch of timers. Returns true when there is nothing left to wait for.
  clock.advance = function () {
    if (isRunning || clock.requests) return false;
    var id = nextId(horizon);
    if (id === null) return true;
    var until = Math.min(timers[id].due + FRAME, horizon);
    isRunning = true;
    clock.soon(function () { runTimers(until); });
    return false;
  };

  window.setTimeout = function (work, delay) {
    return schedule(work, delay, [].slice.call(arguments, 2), false);
  };
  window.setInterval = function (work, delay) {
    return schedule(work, delay, [].slice.call(arguments, 2), true);
  };
  window.requestAnimationFrame = function (work) {
    return schedule(work, FRAME, [now + FRAME], false);
  };
  window.requestIdleCallback = function (work) {
    var idle = { didTimeout: false, timeRemaining: function () { return 50 - reads++ % 51; } };
    return schedule(work, FRAME, [idle], false);
  };
  window.clearTimeout = window.clearInterval = window.cancelAnimationFrame =
    window.cancelIdleCallback = function (id) { delete timers[id]; };

  function PageDate() {
    if (!(this instanceof PageDate)) return new RealDate(PageDate.now()).toString();
    var values = arguments.length ? [].slice.call(arguments) : [PageDate.now()];
    var date = new (Function.prototype.bind.apply(RealDate, [null].concat(values)))();
    return Object.setPrototypeOf(date, Object.getPrototypeOf(this));
  }
  PageDate.prototype = RealDate.prototype;
  PageDate.prototype.constructor = PageDate;
  PageDate.parse = RealDate.parse;
  PageDate.UTC = RealDate.UTC;
  PageDate.now = function () { return Math.floor(startOfRun + elapsed()); };
  window.Date = PageDate;
  if (window.performance) window.performance.now = elapsed;

  // A URL with a random part must be the same when Splash loads the page again.
  var seed = 20011;
  Math.random = function () {
    seed = seed * 48271 % 2147483647;
    return seed / 2147483647;
  };
  return clock;
}
