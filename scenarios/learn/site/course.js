// An outcome, and the question after it, stay hidden until the reader has committed to a prediction.
for (const act of document.querySelectorAll(".act")) {
  const form = act.querySelector("form");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const chosen = form.querySelector(":checked")?.closest("label");
    if (chosen) {
      act.querySelector(".reaction").textContent = "right" in chosen.dataset ? "You were right." : "Not quite.";
    }
    form.querySelector("fieldset").disabled = true;
    const outcome = act.querySelector(".outcome");
    outcome.hidden = false;
    act.nextElementSibling.hidden = false;
    outcome.focus({ preventScroll: true });
    outcome.querySelector(".answer").scrollIntoView({ block: "nearest" });
  });
}
