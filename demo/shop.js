// The application behind nginx.  It knows nothing of agents.

const products = [
  { id: 'kettle', price: 39 },
  { id: 'teapot', price: 24 },
];

export const newState = () => ({ orders: [], payments: [] });

export function createShop({ orders, payments } = newState()) {
  function placeOrder({ body }) {
    const id = new URLSearchParams(body.toString()).get('product');
    const product = products.find((candidate) => candidate.id === id);
    if (!product) return { status: 422, body: { error: 'no such product' } };

    const order = { order: orders.length + 1, product: id, price: product.price };
    orders.push(order);
    return { status: 201, body: order };
  }

  function cancelOrders() {
    return { body: { cancelled: orders.splice(0).length } };
  }

  // In the manner of Stripe's API, so that its client can be tried.
  function createPayment({ body }) {
    const amount = Number(new URLSearchParams(body.toString()).get('amount'));
    payments.push({ id: `pi_${payments.length + 1}`, object: 'payment_intent', amount });
    return { body: payments.at(-1) };
  }

  const routes = {
    'GET /products': () => ({ body: products }),
    'GET /offers': () => ({ body: [{ id: 'kettle', price: 29 }] }),
    'GET /orders': () => ({ body: orders }),
    'POST /orders': placeOrder,
    'DELETE /orders': cancelOrders,
    'GET /v1/payment_intents': () => ({ body: { object: 'list', data: payments } }),
    'POST /v1/payment_intents': createPayment,
  };
  const notFound = () => ({ status: 404, body: { routes: Object.keys(routes) } });

  return (request) => (routes[`${request.method} ${request.target.split('?')[0]}`] ?? notFound)(request);
}
