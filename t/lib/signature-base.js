// RFC 9421, section 2, written apart from the module's own code.

import * as sf from 'structured-headers';
import { headerLines } from './client.js';

/** '@query-param;name="a"' as it appears in Signature-Input. */
export const identifier = (component) => component.replace(/^[^;]*/, '"$&"');

export function signatureBase(request, components, signatureParams, values = {}) {
  const lines = components.map((component) =>
    `${identifier(component)}: ${values[component] ?? componentValue(request, component)}\n`);
  return `${lines.join('')}"@signature-params": ${signatureParams}`;
}

function componentValue(request, component) {
  const [name, params] = sf.parseItem(identifier(component));
  const value = name.startsWith('@') ? derivedValue(request, name, params) : fieldValue(request, name, params);
  if (value === undefined) throw new Error(`the request has no ${component}; give it in "values"`);
  return value;
}

function derivedValue({ method, scheme = 'https', host, path: target }, name, params) {
  const authority = host.toLowerCase().replace(scheme === 'https' ? /:443$/ : /:80$/, '');
  const [, path, query] = /^([^?]*)\??(.*)$/s.exec(target);
  const reencode = (text) => new URLSearchParams({ '': text }).toString().slice(1).replaceAll('+', '%20');

  switch (name) {
    case '@method': return method;
    case '@scheme': return scheme;
    case '@authority': return authority;
    case '@target-uri': return `${scheme}://${authority}${target}`;
    case '@request-target': return target;
    case '@path': return path;
    case '@query': return `?${query}`;
    case '@query-param': return [...new URLSearchParams(query)].map((pair) => pair.map(reencode))
      .find(([key]) => key === params.get('name'))?.[1];
    default: return undefined;
  }
}

function fieldValue({ host, headers }, name, params) {
  const lines = headerLines({ host, ...headers })
    .filter(([field]) => field.toLowerCase() === name).map(([, value]) => value.trim());
  if (lines.length === 0) return undefined;
  if (params.has('bs')) return lines.map((line) => `:${btoa(line)}:`).join(', ');

  const value = lines.join(', ');
  if (params.has('key')) {
    const member = sf.parseDictionary(value).get(params.get('key'));
    return member && sf.serializeList([member]);
  }
  return params.has('sf') ? canonical(value) : value;
}

function canonical(value) {
  try {
    return sf.serializeDictionary(sf.parseDictionary(value));
  } catch {
    return sf.serializeList(sf.parseList(value));
  }
}
