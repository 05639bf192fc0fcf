// The application behind nginx.  It knows nothing of agents.

const products = [
  { id: 'kettle', price: 39 },
  { id: 'teapot', price: 24 },
];

export function createShop() {
  const orders = [];

  function placeOrder({ body }) {
    const id = new URLSearchParams(body.toString()).get('product');
    const product = products.find((candidate) => candidate.id === id);
    if (!product) return { status: 422, body: { error: 'no such product' } };

    const order = { order: orders.length + 1, product: id, price: product.price };
    orders.push(order);
    return { status: 201, body: order };
  }

  const routes = {
    'GET /products': () => ({ body: products }),
    'GET /orders': () => ({ body: orders }),
    'POST /orders': placeOrder,
  };
  const notFound = () => ({ status: 404, body: { routes: Object.keys(routes) } });

  return (request) => (routes[`${request.method} ${request.target.split('?')[0]}`] ?? notFound)(request);
}
