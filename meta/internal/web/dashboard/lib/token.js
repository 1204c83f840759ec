// The bearer token, which is asked for when the daemon answers 401, and kept for this tab.

const key = 'metad-token';
const dialog = document.querySelector('#token');
const input = dialog.querySelector('input');
const forget = document.querySelector('#forget-token');
let waiting = [];

export const token = () => sessionStorage.getItem(key);

/** Resolves when there is another token to try. All the calls that were refused share one question. */
export async function askForToken(refused) {
  if (token() !== refused) return;
  dialog.querySelector('[role=alert]').hidden = !refused;
  if (!dialog.open) dialog.showModal();
  await new Promise((resolve) => waiting.push(resolve));
}

dialog.onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem(key, input.value.trim());
  input.value = '';
  forget.hidden = false;
  dialog.close();
};

// Closed without a token, the calls are refused again, and so the question comes back.
dialog.onclose = () => {
  for (const resolve of waiting) resolve();
  waiting = [];
};

forget.hidden = !token();
forget.onclick = () => {
  sessionStorage.removeItem(key);
  location.reload();
};
