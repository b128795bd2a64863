"use strict";
// Elements and text. Everything from a user's files enters the page as a text node or an attribute value, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// Children may be nested lists, and those that are false, null or empty are left out.
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const child of [children].flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

function refill(element, ...children) {
  element.replaceChildren();
  return filled(element, {}, children);
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const quiet = (...children) => html("p", { class: "quiet" }, children);
const caution = (...children) => html("p", { class: "caution" }, children);
const hint = (...children) => html("p", { class: "quiet screen" }, children);
const key = (kind, text) => [html("span", { class: `key ${kind}` }), text];
const section = (title, ...children) => html("section", {}, html("h3", {}, title), children);
const button = (text, onclick, attributes = {}) => html("button", { type: "button", class: "screen", onclick, ...attributes }, text);

// The columns from `firstNumber` on are numbers.
function tableView(headers, rows, firstNumber = 1) {
  const cells = (tag, row) => row.map((cell, column) => html(tag, column < firstNumber ? {} : { class: "number" }, cell));
  return html("div", { class: "scroll" },
    html("table", { class: "small" }, html("tr", {}, cells("th", headers)), rows.map((row) => html("tr", {}, cells("td", row)))));
}

const barView = (value, scale) =>
  html("span", { class: "bar" }, html("span", { class: value < 0 ? "negative" : "", style: `width:${(100 * Math.abs(value)) / scale}%` }));

const sum = (values) => values.reduce((total, value) => total + value, 0);
const highest = (values, least = 0) => values.reduce((most, value) => Math.max(most, value), least);
const descending = (items, size) => [...items].sort((first, second) => size(second) - size(first));

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}

const joined = (...parts) => parts.filter(Boolean).join(" · ");
// A chemical name may also break at its brackets, commas and slashes.
const breakable = (name) => name.split(/(?<=[)\]},/])|(?=[([{])/).flatMap((part) => [part, html("wbr", {})]);
const whole = (count) => count.toLocaleString("en");
const counted = (count, singular, plural = `${singular}s`) => `${whole(count)} ${count === 1 ? singular : plural}`;

function signed(value, digits = 2) {
  const size = Math.abs(value).toFixed(digits);
  return (Number(size) === 0 ? "" : value < 0 ? "−" : "+") + size;
}

function chemical(formula) {
  const [, atoms, sign = "", size = ""] = formula.match(/^(.*?)(?:([+-])(\d*))?$/);
  const charge = size.replace(/\d/g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit]) + { "+": "⁺", "-": "⁻", "": "" }[sign];
  return atoms.replace(/\d/g, (digit) => "₀₁₂₃₄₅₆₇₈₉"[digit]) + charge;
}

// Such as +H₂O or +O-NH.
const change = (text) => text.replace(/\d/g, (digit) => chemical(digit));

// Text as it is searched. It undoes `chemical`, so that a formula copied from the page is found.
const searchable = (text) => text.replace(/([⁰¹²³⁴-⁹]+)([⁺⁻])/g, "$2$1").normalize("NFKC").replaceAll("−", "-").toLowerCase();

