// The server works out every figure. This only asks for them, and shows the answer to the latest question.
const byId = (id) => document.getElementById(id);
const pace = byId("pace"), chosen = byId("chosen"), share = byId("share"), slider = byId("slider"), trouble = byId("trouble");
let hasChosen = chosen.value !== "";  // until then the threshold follows the pace's suggestion

function query() {
  const fields = [["threshold", chosen.value], ["per_week", pace.value], ["comparison_share", share.value]];
  const given = fields.filter(([, value]) => value !== "");
  const numbers = given.map(([name, value]) => [name, Number(value)]);
  return new URLSearchParams([...numbers, ["question", byId("choice").dataset.question]]);
}

function complain(text) {
  trouble.textContent = text;
  trouble.hidden = !text;
  byId("answer").hidden = Boolean(text);
}

// One request at a time for each part, so that dragging the slider does not pile them up.
function keptCurrent(part, afterwards) {
  const place = byId(part);
  let busy = false, outdated = false;
  return async function refresh() {
    outdated = true;
    place.setAttribute("aria-busy", "true");
    if (busy) return;
    busy = true;
    while (outdated && pace.validity.valid && share.validity.valid && (chosen.validity.valid || part === "thresholds")) {
      outdated = false;
      const asked = query();
      if (part === "thresholds") asked.delete("threshold");
      const response = await fetch(`${location.pathname.replace(/\/revoke$/, "")}/${part}?${asked}`, { redirect: "error" }).catch(() => null);
      const text = response?.ok ? await response.text() : null;
      if (outdated) continue;
      if (text === null) {
        complain("The figures could not be fetched. Reload the page, and log in again if you are asked to.");
      } else {
        place.innerHTML = text;
        afterwards?.();
      }
    }
    busy = false;
    place.setAttribute("aria-busy", "false");
  };
}

const refreshAnswer = keptCurrent("answer");
const refreshThresholds = keptCurrent("thresholds", () => {
  const found = byId("thresholds").querySelector("[data-suggested]"), suggested = found?.dataset.suggested;
  byId("because").textContent = found?.textContent ?? "";
  byId("suggestion").hidden = !suggested;
  byId("suggested").textContent = suggested ?? "";
  if (suggested && !hasChosen) choose(suggested);
  offerSuggestion();
});

function offerSuggestion() {
  byId("use").disabled = Number(chosen.value) === Number(byId("suggested").textContent);
}

function show() {
  if (!pace.validity.valid) complain("Learners a week must be a whole number from 1 to a billion. Leave it empty for no limit.");
  else if (!chosen.validity.valid) complain("The threshold must be a number from 0 to 1. Type one, or move the slider.");
  else if (!share.validity.valid) complain("The comparison group must be a share from 0 to 0.5, such as 0.3. Leave it empty for none.");
  else complain("");
  if (chosen.validity.valid) slider.value = chosen.value;
  offerSuggestion();
  byId("report").search = query();
  const limit = pace.value ? `at most ${Number(pace.value)} learners a week` : "with no weekly limit";
  const heldBack = Number(share.value) ? `, and ${Number((100 * share.value).toPrecision(3))}% held back for comparison` : "";
  if (byId("approving")) byId("approving").textContent = trouble.hidden ? `Threshold ${Number(chosen.value)}, ${limit}${heldBack}.` : "";
  refreshAnswer();
}

function choose(threshold) {
  chosen.value = threshold;
  show();
}

slider.addEventListener("input", () => { hasChosen = true; choose(slider.value); });
chosen.addEventListener("input", () => { hasChosen = true; show(); });
for (const field of [pace, share]) {
  field.addEventListener("input", () => { byId("suggestion").hidden = true; show(); refreshThresholds(); });
}
byId("use").addEventListener("click", () => choose(byId("suggested").textContent));
// After the browser has put back what was typed, as it does for the Back button.
window.addEventListener("pageshow", () => {
  hasChosen ||= chosen.value !== "";
  choose(chosen.value || 0.5);
  refreshThresholds();
});
