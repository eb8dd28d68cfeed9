// Opening the panel that the address names, filtering the grids, and copying commands.

const page = document.getElementById("listcount");
let opener = null; // what had the focus before the first panel opened

function follow() {
  const [id, ...choices] = location.hash.slice(1).split("/");
  const panel = document.getElementById(id), open = page.querySelector("dialog[open]");
  if (open && open !== panel) {
    open.close();
    if (!panel) opener?.focus();
    else if (!panel.matches("dialog")) panel.scrollIntoView();
  }
  if (!panel?.matches("dialog")) return;
  if (!panel.open) panel.showModal();
  if (id === "replies") showReplies(panel, ...choices);
  else if (id === "compare") showComparison(panel, ...choices);
  else showSamples(panel);
}

function leave(event) {
  event.preventDefault();
  location.hash = "closed"; // no element has this id, so the page stays where it is
}

page.addEventListener("cancel", leave, true); // Esc
page.addEventListener("submit", (event) => event.preventDefault());
page.addEventListener("click", (event) => {
  const clicked = event.target, link = clicked.closest("a");
  if (link && !link.closest("dialog")) opener = link;
  if (clicked.matches("dialog, .close")) leave(event); // a dialog itself is clicked only on its backdrop
  if (clicked.matches(".copy")) {
    const command = clicked.previousElementSibling;
    getSelection().selectAllChildren(command); // for Ctrl-C, where the page may not use the clipboard
    navigator.clipboard?.writeText(command.textContent).then(() => (clicked.textContent = "Copied"), () => {});
  }
});

const filter = document.getElementById("filter");
filter.addEventListener("input", () => {
  const { words, verdict, model } = Object.fromEntries(new FormData(filter));
  const wanted = `a.verdict${verdict}${model && `[data-model~="${model}"]`}`;
  const claims = [...page.querySelectorAll("tr.claim")];
  for (const claim of claims) {
    const names = [...claim.querySelectorAll("a.verdict")].map((cell) => cell.title);
    const text = [claim.parentNode.rows[0].textContent, claim.textContent, ...names].join(" ").toLowerCase();
    claim.hidden = !claim.querySelector(wanted) || !words.toLowerCase().split(/\s+/).every((word) => text.includes(word));
    for (const cell of claim.querySelectorAll("a.verdict")) cell.classList.toggle("faded", !cell.matches(wanted));
  }
  for (const part of page.querySelectorAll("#grid tbody, #grid section")) {
    part.hidden = !part.querySelector("tr.claim:not([hidden])");
  }
  filter.querySelector("output").value = `${claims.filter((claim) => !claim.hidden).length} of ${claims.length} claims`;
});

// On paper nothing can be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...page.querySelectorAll("details:not([open], .unrun, #findings *)")];
  for (const part of folded) part.open = true;
});
addEventListener("afterprint", () => folded.forEach((part) => (part.open = false)));

addEventListener("hashchange", follow);
follow();
