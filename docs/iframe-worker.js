// The search runs in a worker, which browsers refuse to a page that was opened from a folder. This runs it in a frame
// instead. The theme would otherwise fetch a script for that, unless it is given one of this name.
if (location.protocol === "file:") {
  window.Worker = class extends EventTarget {
    constructor(url) {
      super();
      const frame = Object.assign(document.createElement("iframe"), { hidden: true });
      const inner = document.body.appendChild(frame).contentWindow;
      inner.postMessage = (data) => this.dispatchEvent(new MessageEvent("message", { data }));
      const script = Object.assign(inner.document.createElement("script"), { src: url });
      const loaded = new Promise((resolve) => script.addEventListener("load", resolve));
      inner.document.head.append(script);
      this.postMessage = (data) => loaded.then(() => inner.dispatchEvent(new MessageEvent("message", { data })));
    }
  };
}
