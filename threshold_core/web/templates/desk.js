// Keys for the cards. Every page works without them.
const cards = [...document.querySelectorAll(".card")];

function controlFor(key, card) {
  if (key === "u") return document.getElementById("undo");
  return [...(card?.querySelectorAll("[data-key]") ?? [])].find((control) => control.dataset.key === key);
}

document.addEventListener("keydown", (event) => {
  const card = event.target.closest(".card");
  if (event.key === "Escape") card?.focus();
  const isTyping = event.target.matches("input:not([type=checkbox]), select, textarea");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const move = { j: 1, k: -1 }[event.key];
  if (move) cards[cards.indexOf(card) + move]?.focus();
  const control = controlFor(event.key, card);
  if (!control || event.repeat) return;  // a key held down must not review the cases that follow
  event.preventDefault();
  control.matches("input") ? control.focus() : control.click();
});

// Closing the notice keeps the page as it is, with anything that has been typed.
document.querySelector("[data-close]")?.addEventListener("click", (event) => {
  event.preventDefault();
  event.target.closest(".notice").remove();
});

// A refused form's page takes the place of the one that sent it, so that Back and Reload do not send it again.
history.replaceState(null, "", location.href);
