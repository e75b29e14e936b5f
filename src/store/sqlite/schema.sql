-- Format 1: what SQLite adds to ../schema.sql.

-- Indexing would slow every send, so it is done after each turn and before each search, up to this id.
CREATE TABLE indexed (message INTEGER NOT NULL) STRICT;
INSERT INTO indexed VALUES (0);
CREATE VIRTUAL TABLE message_index USING fts5 (
    readers, text, content = '', contentless_delete = 1,  tokenize = 'porter unicode61 remove_diacritics 2'
);
INSERT INTO message_index (message_index, rank) VALUES ('usermerge', 2);
CREATE TRIGGER unindex_message AFTER DELETE ON messages BEGIN
    DELETE FROM message_index WHERE rowid = old.id;
END;

-- With no statistics SQLite takes the primary key for as narrow as these indexes, and walks a recipient's whole history.
ANALYZE sqlite_schema;
INSERT INTO sqlite_stat1 VALUES ('deliveries', 'deliveries', '1000000 100000 1'), ('deliveries', 'deliveries_by_message', '1000000 2');
INSERT INTO sqlite_stat1 SELECT 'deliveries', name, '100 10 5 2 1' FROM sqlite_schema WHERE tbl_name = 'deliveries' AND sql LIKE '%WHERE%';
ANALYZE sqlite_schema;

