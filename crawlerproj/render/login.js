// Finds the form with the most of the user's fields and the fewest others, among those that show.
(names) => {
  const within = (root) => [...root.querySelectorAll("*")].flatMap(
    (each) => each.shadowRoot ? within(each.shadowRoot) : each);
  const all = within(document), shows = (each) => each.checkVisibility({ visibilityProperty: true });
  const isButton = (each) => each.matches(
    "button, [type=submit], [type=button], [type=image], [role=button]");
  const controls = all.filter((each) => each.matches("input, select, textarea") &&
    !isButton(each) && !each.matches(":disabled, [readonly]"));
  const forms = [...Map.groupBy(controls, (each) => each.form)].map(([form, own]) => {
    const find = (name) => own.filter((each) => [each.name, each.id, each.type].includes(name));
    const found = names.filter((name) => find(name).some(shows));
    return { form, find, found, others: own.filter(shows).length };
  });
  const [best] = forms.sort((a, b) => b.found.length - a.found.length || a.others - b.others);
  let last;
  return {
    names: best?.found ?? [],
    passwords: best?.found.filter((name) => best.find(name).some((e) => e.type === "password")) ?? [],
    type(values) {
      for (const [name, value] of Object.entries(values)) {
        const named = best.find(name), field = named.find(shows) ?? named[0];
        if (field?.matches("[type=checkbox], [type=radio]")) {
          const box = named.find((each) => each.value === value) ?? field;
          if (!box.checked) box.click();
        } else if (field?.select && shows(field)) {
          (last = field).focus();
          field.select();
          document.execCommand("insertText", false, value);
          field.blur();
        } else if (field) {
          field.value = value;
          field.dispatchEvent(new Event("change", { bubbles: true }));
        }
      }
    },
    // Returns false if there is no button to click.
    submit(values) {
      const buttons = all.filter((each) => isButton(each) && (each.form ?? null) === best.form);
      const button = buttons.find((each) => values[each.name] === each.value) ??
        buttons.find((each) => each.form && shows(each) && /submit|image/.test(each.type)) ??
        buttons.find((each) => shows(each) && all.indexOf(each) > all.indexOf(last) &&
          /(log|sign) ?[io]n|next|continue|submit/i.test(each.innerText || each.value));
      button ? button.click() : last?.focus();
      return Boolean(button);
    },
  };
}
