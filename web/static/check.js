// A file of applicants' rows that is chosen by mistake must not leave this machine, so only a bundle can be sent.
const input = document.getElementById("bundle");

async function mistakeIn(file) {
  if (file.size > Number(input.dataset.mostBytes)) return "This file is too large. It was not sent.";
  // Saved as UTF-16, it has a zero byte beside each letter.
  const text = (await file.text()).replaceAll("\0", "");
  if (/"format"\s*:\s*"fairpolicy-evidence"/.test(text)) return "";
  return "This is not an evidence bundle, so it was not sent. Choose the file that “fairpolicy evidence” wrote.";
}

input.addEventListener("change", async () => {
  const [file] = input.files;
  input.setCustomValidity(file ? "The file is still being read." : "");
  const mistake = file ? await mistakeIn(file) : "";
  if (file !== input.files[0]) return;
  input.setCustomValidity(mistake);
  // The browser's own bubble fades after a few seconds.
  document.getElementById("bundle-refusal").textContent = mistake;
});
