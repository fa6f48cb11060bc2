// Runs in every frame before the page's own scripts. It notes what could still change the page, so
// that an idle page is read at once and a busy one is waited for.
(() => {
  const later = setTimeout.bind(window);
  const cancel = clearTimeout.bind(window);
  const now = performance.now.bind(performance);
  const { now: wallClock } = Date;
  const nextFrame = requestAnimationFrame.bind(window);
  const { stringify } = JSON;
  const timers = new Map(); // id -> when it is due
  const inert = matchMedia("(scripting: none)").matches; // sandboxed: no timer will ever fire
  let version = 1;
  let changedAt = 0;
  let scrolls = false;
  let wake = () => {};

  const wrap = (owner, name, after) => {
    owner[name] = new Proxy(owner[name], {
      apply(target, self, args) {
        const result = Reflect.apply(target, self, args);
        after(result, args, self);
        return result;
      },
    });
  };
  wrap(window, "setTimeout", (id, [, ms]) => timers.set(id, now() + (+ms || 0)));
  wrap(window, "setInterval", (id) => timers.set(id, Infinity));
  wrap(window, "requestAnimationFrame", () => timers.set("frame", now() + 50));
  wrap(window, "clearTimeout", (_, [id]) => timers.delete(id));
  wrap(window, "clearInterval", (_, [id]) => timers.delete(id));
  wrap(IntersectionObserver.prototype, "observe", () => (scrolls = true));
  wrap(EventTarget.prototype, "addEventListener", (_, [type]) => {
    scrolls ||= type === "scroll" || type === "scrollend";
  });

  // Answering a dialog takes a round trip. Throwing ends a loop of them.
  let dialogs = 0;
  for (const name of ["alert", "confirm", "prompt", "print"]) {
    window[name] = () => {
      if (++dialogs > 20) throw new Error("too many dialogs");
      return null;
    };
  }

  window.open = () => null;

  const roots = []; // shadow roots, which outerHTML leaves out
  const changed = () => {
    version += 1;
    changedAt = now();
    wake();
  };
  const observer = new MutationObserver(() => {
    blockMedia();
    changed();
  });
  const everything = { childList: true, subtree: true, characterData: true, attributes: true };
  observer.observe(document, everything);
  document.addEventListener("readystatechange", changed);
  wrap(Element.prototype, "attachShadow", (root) => {
    roots.push(root);
    observer.observe(root, everything);
  });

  // Chromium has switches for images and fonts, but none for media. A Content-Security-Policy
  // blocks them, and stays in force after its meta element is removed.
  let mediaBlocked = false;
  function blockMedia() {
    if (mediaBlocked || !document.head) return;
    mediaBlocked = true;
    const policy = document.createElement("meta");
    policy.httpEquiv = "Content-Security-Policy";
    policy.content = "media-src 'none'";
    document.head.appendChild(policy).remove();
  }

  const markup = () => {
    const top = document.documentElement;
    if (!top || !roots.length) return top?.outerHTML ?? "";
    const inner = top.getHTML({ shadowRoots: roots });
    return `<html>${inner.replaceAll("<template shadowrootmode=", "<div data-shadow=")
      .replaceAll("</template>", "</template></div>")}</html>`;
  };

  // Waits until the page differs from version `seen` and has paused, or for `patience` ms.
  async function look(seen, patience, limit) {
    const end = now() + patience;
    const STILL = 10;
    while (!inert && now() < end) {
      const fresh = version !== seen && document.readyState !== "loading";
      const wait = Math.min(end, fresh ? changedAt + STILL : end) - now();
      if (wait <= 0) break;
      await new Promise((done) => {
        const id = later(done, wait + 1);
        wake = fresh ? () => {} : () => (cancel(id), done());
      });
    }
    // On a busy machine, timers and responses pile up. Yield once, so that all that is due has run.
    const [caughtUp, at] = [now(), wallClock() / 1000];
    if (!inert) await new Promise((done) => later(done));
    for (const [id, due] of timers) if (due + 20 < caughtUp) timers.delete(id);
    const html = version === seen && !inert ? null : markup();
    const due = [...timers.values()].map((at) => (at === Infinity ? 0 : at - now()));
    // One string: Playwright's own serializer walks an object slowly.
    return stringify({
      html: html?.length > limit ? null : html?.toWellFormed() ?? null,
      too_large: html?.length > limit,
      at,
      version,
      parsing: document.readyState === "loading",
      next_timer: due.length ? due.reduce((a, b) => Math.min(a, b)) / 1000 : null,
      scrolls: !!(scrolls || onscroll || document.onscroll || document.querySelector("[onscroll]")),
    });
  }

  // Scrolls every scrollable element to its end.
  async function scroll() {
    for (const element of document.querySelectorAll("*")) {
      if (element.scrollHeight > element.clientHeight + 1 && element.clientHeight > 100) {
        element.scrollTo({ top: element.scrollHeight, behavior: "instant" });
      }
    }
    // A list that is shorter than the window gets no event from scrolling.
    document.dispatchEvent(new Event("scroll", { bubbles: true }));
    // Observers hear of it only after a frame is drawn, and a hidden document draws none.
    if (!inert) await new Promise((done) => (nextFrame(() => nextFrame(done)), later(done, 2000)));
    return true;
  }

  // Clicks a control, or chooses an option of a drop-down. Returns false if it is not shown.
  function press(selector) {
    const control = document.querySelector(selector);
    const menu = control?.tagName === "OPTION" && control.closest("select");
    if (menu) {
      for (const option of menu.options) option.toggleAttribute("selected", option === control);
      control.selected = true;
      for (const type of ["input", "change"]) menu.dispatchEvent(new Event(type, { bubbles: true }));
      return true;
    }
    if (!control?.checkVisibility({ visibilityProperty: true })) return false;
    control.click();
    return true;
  }

  Object.defineProperty(window, "__stepclock", { value: Object.freeze({ look, scroll, press }) });
})();
