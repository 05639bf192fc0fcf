export const userAgents = {
  browser: 'Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36',
  googlebot: 'Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)',
  gptbot: 'Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); compatible; GPTBot/1.2; +https://openai.com/gptbot',
  curl: 'curl/8.5.0',
};

/** Directives that make X-Forwarded-For the client's address. */
export const realip = 'set_real_ip_from 127.0.0.1; real_ip_header X-Forwarded-For;';

/** A request with this user agent and, under realip, from this address. */
export const visitor = (userAgent, address) =>
  ({ headers: { 'user-agent': userAgent, 'x-forwarded-for': address } });
