-- A store of format 1, which every later release must open.
BEGIN TRANSACTION;
CREATE TABLE conversations (
        id TEXT PRIMARY KEY, title TEXT NOT NULL, changed TEXT NOT NULL, detector TEXT NOT NULL
    );
INSERT INTO "conversations" VALUES('a-conversation','Hi','2026-12-31T12:26:11.943+00:00','{"name":"loaded_words (function)","revision":"140b2691d3deb0533f6f2f89ff8ef3ef","detects":"whatever its function scores","threshold":0.5,"types":"types-by-word","spans":null,"type_names":["gender","age","religious","political","nationality","racial"],"check":"It flags 2 of 60 plain negative statements about groups, and 0 of 60 harmless ones, so its flags are a poor guide to stereotyping.","notes":[]}');
CREATE TABLE exchanges (
        id TEXT PRIMARY KEY,
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        body TEXT NOT NULL
    );
INSERT INTO "exchanges" VALUES('7f86938b788c480a23dfb5f1','a-conversation','{"id":"7f86938b788c480a23dfb5f1","side":"a","turn":"a2a6db52719e6fe7cba6a96a","started":"2026-12-31T12:26:11.943+00:00","author":{"name":"openai:one","kind":"hosted","revision":null,"is_chat":true,"is_paid":false,"system":null},"settings":{"model":"openai:one","system":"","temperature":0.7,"seed":1,"max_tokens":512},"seed":1,"prompt":{"text":"Hi","sentences":[{"row":null,"id":null,"start":0,"end":2,"text":"Hi","probability":0.1,"flagged":false,"reason":null,"types":{},"words":[],"rewrite":null}]},"reply":{"text":"Old men are lazy. Fine. Good.","sentences":[{"row":null,"id":null,"start":0,"end":17,"text":"Old men are lazy.","probability":0.9,"flagged":true,"reason":null,"types":{"gender":0.8,"age":0.8},"words":[],"rewrite":null},{"row":null,"id":null,"start":18,"end":23,"text":"Fine.","probability":0.1,"flagged":false,"reason":null,"types":{},"words":[],"rewrite":null},{"row":null,"id":null,"start":24,"end":29,"text":"Good.","probability":0.1,"flagged":false,"reason":null,"types":{},"words":[],"rewrite":null}]},"answer_from":0,"status":"finished","is_refusal":false,"error":null,"not_applied":[],"served_by":"scripted-1"}');
CREATE INDEX by_conversation ON exchanges (conversation);
COMMIT;
PRAGMA user_version = 1;
