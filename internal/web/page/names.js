// The server quotes a name that has an invisible character, and writes that character as an escape. Some of those
// characters also build emoji. Only the browser has the list of emoji, so it undoes the escapes that are within one.

const escapes = /\\(u200d|ufe0f|U000e00[0-7][0-9a-f])|\\./g;
const strays = /(\p{RGI_Emoji})|[\u200d\ufe0f\u{e0000}-\u{e007f}]/gv;

function escaped(character) {
  const hex = character.codePointAt(0).toString(16);
  return hex.length === 4 ? `\\u${hex}` : `\\U000${hex}`;
}

// withEmoji also drops the quotes, if nothing else needs them. Different names still never give the same result.
export function withEmoji(shown) {
  if (!shown.startsWith('"')) return shown;
  const quoted = shown
    .replace(escapes, (escape, code) => (code ? String.fromCodePoint(parseInt(code.slice(1), 16)) : escape))
    .replace(strays, (character, emoji) => emoji ?? escaped(character));
  return /\\|^"[ "]| "$/.test(quoted) ? quoted : quoted.slice(1, -1);
}
