// Numbers and names as people read them.

const KERNEL_NAMES = { rbf: "RBF", matern52: "Matérn 5/2", matern32: "Matérn 3/2" };

export function kernelName(kernel) {
  return kernel ? kernel.replace(/\w+/g, (word) => KERNEL_NAMES[word] ?? word.replace("_", " ")) : "none";
}

export function cellName({ kernel, dim }) {
  return dim === 0 ? "dim 0 (noise)" : `${kernelName(kernel)}, dim ${dim}`;
}

export function whole(value) {
  return value == null ? "–" : Math.round(value).toLocaleString("en");
}

export function counted(count, noun) {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function fixed(value, decimals = 2) {
  if (value == null) return "–";
  return Math.abs(value) >= 1e9 ? value.toExponential(2) : value.toFixed(decimals);
}

/** Three digits, but every whole one, since a year or a count is not to be rounded. */
export function significant(value) {
  if (value == null) return "–";
  return String(Math.abs(value) >= 100 && Math.abs(value) < 1e15 ? Math.round(value) : Number(value.toPrecision(3)));
}

/** Rounding never turns a doubt into a certainty. */
export function percent(share) {
  if (share == null) return "–";
  if (share > 0.995) return ">99%";
  return share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
}

/** For a file's name, which keeps the letters of any script. */
export function slug(title) {
  return [...title.toLowerCase().replace(/[^\p{L}\p{M}\p{N}]+/gu, "-")].slice(0, 60).join("").replace(/^-|-$/g, "");
}
