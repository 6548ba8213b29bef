'use strict';
// Select2 announces a choice through jQuery alone, so a native listener would miss it.
django.jQuery(document).on('change', 'form.auto-submit select', function () {
  // A model version belongs to one city.
  if (this.name === 'city' && this.form.version) this.form.version.disabled = true;
  this.form.submit();
});

// Django labels no field in a table, and Select2 drops the label of the field that it replaces.
function labelControls() {
  for (const field of document.querySelectorAll('td :is(input, select):not([aria-label])')) {
    const heading = field.closest('table').tHead?.rows[0].cells[field.closest('td').cellIndex];
    field.ariaLabel = heading?.textContent.trim();
  }
  for (const select of document.querySelectorAll('select.select2-hidden-accessible')) {
    for (const control of select.nextElementSibling.querySelectorAll('[role]:not([role=presentation]), input')) {
      control.removeAttribute('aria-labelledby');
      control.ariaLabel = select.ariaLabel ?? select.labels[0]?.textContent;
    }
  }
}

// After Select2 has run, which it does on these same events.
django.jQuery(() => setTimeout(labelControls));
document.addEventListener('formset:added', () => setTimeout(labelControls));

// A second click on Save would replace the first response, which may hold a new API key.
const submittedForms = new Set();
document.addEventListener('submit', (event) => {
  if (!event.target.matches('.change-form #content-main > form')) return;
  if (submittedForms.has(event.target)) event.preventDefault();
  submittedForms.add(event.target);
  setTimeout(() => submittedForms.delete(event.target), 5000);
});
