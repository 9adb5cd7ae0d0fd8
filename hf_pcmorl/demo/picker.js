// gradio runs this with the picker's `element` and `props`. The value is the chosen file in base64.
let preview = "";
let caption = element.querySelector("span").textContent;

// gradio draws the template afresh whenever the value changes.
function show() {
  const image = element.querySelector("img");
  if (preview) image.src = preview;
  else image.removeAttribute("src");
  element.querySelector("span").textContent = caption;
}

function choose(content, name) {
  [preview, caption] = [content, name];
  props.value = content.slice(content.indexOf(",") + 1);
  show();
}

watch("value", show);
element.addEventListener("change", (event) => {
  const [file] = event.target.files;
  if (!file) return;
  if (file.size > props.megabytes * 1e6) return choose("", `${file.name} is over the limit of ${props.megabytes} MB`);
  const reader = new FileReader();
  reader.onload = () => choose(reader.result, file.name);
  reader.readAsDataURL(file);
});
if (props.value) choose(`data:;base64,${props.value}`, "Choose another picture"); // back from another model
