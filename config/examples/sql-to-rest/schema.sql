CREATE TABLE orders (id bigserial PRIMARY KEY, customer text NOT NULL, total numeric(12, 2) NOT NULL);
INSERT INTO orders (customer, total) VALUES ('Example Hardware', 450), ('Example Marine', 1.10);
