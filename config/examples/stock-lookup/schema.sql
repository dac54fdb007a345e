CREATE TABLE stock (sku text PRIMARY KEY, available integer NOT NULL, price numeric(12, 2) NOT NULL);
INSERT INTO stock VALUES ('085', 12, 1.10);
