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
  return Math.abs(value) >= 1e9 ? value.toExponential(2) : value.toFixed(decimals).replace(/^-(?=[0.]+$)/, "");
}

/** Every whole digit is kept, since a year or a count is not to be rounded. */
export function significant(value, digits = 3) {
  if (value == null) return "–";
  const keptWhole = Number.isInteger(value) || Math.abs(value) >= 10 ** (digits - 1) - 0.5;
  return keptWhole && Math.abs(value) < 1e15 ? String(Math.round(value)) : value.toPrecision(digits);
}

/** A value in the user's own units, with digits enough to tell the ends of a narrow interval apart. */
export function amount(value) {
  return typeof value === "string" ? value : significant(value, 4);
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
