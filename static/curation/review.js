'use strict';
// The review queue's keys. They apply only while the focus is inside the form.
const reviewForm = document.getElementById('review');
const rows = [...(reviewForm?.querySelectorAll('fieldset') ?? [])];

function focusRow(index) {
  rows[Math.max(0, Math.min(index, rows.length - 1))]?.querySelector(':checked')?.focus({preventScroll: index === 0});
}

reviewForm?.addEventListener('keydown', (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const index = rows.indexOf(event.target.closest('fieldset'));
  const key = event.key.toLowerCase();
  const shortcut = /^[a-z]$/.test(key) && reviewForm.querySelector(`[aria-keyshortcuts="${key}"]`);
  // A key that is held down would decide restaurants that nobody has seen.
  if (event.repeat && (shortcut || key === 'enter')) {
    event.preventDefault();
  } else if (shortcut) {
    shortcut.click();
  } else if (index >= 0 && /^\d$/.test(key)) {
    const choices = [...rows[index].querySelectorAll('input')];
    const choice = key === '0' ? choices.at(-1) : choices.slice(0, -1)[key - 1];
    if (choice) {
      choice.checked = true;
      focusRow(index + 1);
    }
  } else if (index >= 0 && (key === 'arrowdown' || key === 'arrowup')) {
    event.preventDefault();
    focusRow(index + (key === 'arrowdown' ? 1 : -1));
  }
});

focusRow(0);
