// Source, phase and migration files of the demo project.

export const PREVIOUS_PHASE = "## Now: PHASE_MVP01\n## Scope: [catalogue, accounts]\n";

export const PHASE = `## Now: PHASE_MVP02
## Scope: [cart, checkout, order emails]
## Done when:
- [x] A guest can fill a cart and keep it after signing in
- [x] Totals include tax and shipping
- [ ] A card payment creates an order
- [ ] The receipt arrives by email
## Do NOT touch:
- billing
- admin panel
- \`src/legacy/\`
- Keep the public API backwards compatible
## Do not change without asking:
- \`db/migrations/\`
`;

const SOURCES = [
  "admin/orders.ts",
  "admin/users.ts",
  "billing/invoice.ts",
  "billing/ledger.ts",
  "billing/refund.ts",
  "cart/cart.ts",
  "cart/totals.ts",
  "checkout/address.ts",
  "checkout/payment.ts",
];

export const FILES = {
  ...Object.fromEntries(SOURCES.map((path) => [`src/${path}`, "export {};\n"])),
  "docs/checkout.md": "# Checkout\n\nA cart becomes an order once the payment is confirmed.\n",
  "db/migrations/001_catalogue.sql": `
CREATE TABLE customers (
  id bigint PRIMARY KEY, email text NOT NULL UNIQUE, name text, created_at timestamp NOT NULL
);
CREATE TABLE categories (
  id bigint PRIMARY KEY, parent_id bigint REFERENCES categories (id), name text NOT NULL
);
CREATE TABLE products (
  id bigint PRIMARY KEY, category_id bigint NOT NULL REFERENCES categories (id),
  sku text NOT NULL UNIQUE, title text NOT NULL, price_cents integer NOT NULL
);
CREATE INDEX products_by_category ON products (category_id);
`,
  "db/migrations/002_orders.sql": `
CREATE TABLE orders (
  id bigint PRIMARY KEY, customer_id bigint NOT NULL REFERENCES customers (id),
  status text NOT NULL DEFAULT 'open', placed_at timestamp
);
CREATE TABLE order_items (
  id bigint PRIMARY KEY, order_id bigint NOT NULL REFERENCES orders (id),
  product_id bigint NOT NULL REFERENCES products (id), quantity integer NOT NULL
);
CREATE TABLE payments (
  id bigint PRIMARY KEY, order_id bigint NOT NULL REFERENCES orders (id),
  amount_cents integer NOT NULL, reference text UNIQUE
);
CREATE INDEX orders_by_customer ON orders (customer_id, placed_at);
CREATE UNIQUE INDEX one_line_per_product ON order_items (order_id, product_id);
ALTER TABLE products ADD COLUMN stock integer NOT NULL DEFAULT 0;
`,
};
