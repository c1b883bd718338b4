// Keys for the cards. Every page works without them.
const cards = [...document.querySelectorAll(".card")];
let typingUntil = 0;

function controlFor(key, card) {
  if (key === "u") return document.getElementById("undo");
  return [...(card?.querySelectorAll("[data-key]") ?? [])].find((control) => control.dataset.key === key);
}

document.addEventListener("keydown", (event) => {
  const card = event.target.closest(".card");
  if (event.key === "Escape") card?.focus();
  const isInAField = event.target.matches("input:not([type=checkbox]), select, textarea");
  if (isInAField || event.ctrlKey || event.metaKey || event.altKey || event.key.length > 1) return;
  const move = { j: 1, k: -1 }[event.key];
  const control = controlFor(event.key, card);
  // A note that is typed outside its field must not review the cases that follow, and nor must a key held down.
  if (!(move || control) || event.timeStamp < typingUntil) {
    typingUntil = event.timeStamp + 1000;
  } else if (move) {
    cards[cards.indexOf(card) + move]?.focus();
  } else if (!event.repeat) {
    event.preventDefault();
    control.matches("input") ? control.focus() : control.click();
  }
});

// The browser would send a date that is half typed, or that no calendar has, as no date at all.
document.addEventListener("submit", (event) => {
  const until = event.target.elements.until;
  if (event.submitter?.value !== "snooze" || !until.validity.badInput) return;
  event.preventDefault();
  until.reportValidity();
});

// Closing the notice keeps the page as it is, with anything that has been typed.
document.querySelector("[data-close]")?.addEventListener("click", (event) => {
  event.preventDefault();
  event.target.closest(".notice").remove();
});

// A refused form's page takes the place of the one that sent it, so that Back and Reload do not send it again.
history.replaceState(null, "", location.href);
