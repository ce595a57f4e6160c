//! Tests reading a database schema from a project's files.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::board::BoardProcess;
use crate::support::{PHASE, Sandbox};

fn read_schema(files: &[(&str, &str)]) -> Value {
    let sandbox = Sandbox::create_empty();
    files
        .iter()
        .for_each(|(path, text)| sandbox.write_file(path, text));
    json!(vibe_hooks::board::database_schema::read_schema(
        &sandbox.root
    ))
}

/// Formats `schema` as one line per table, such as `users: id int PK, name text? =1 | UQ(a b)`,
/// followed by one line per warning.
fn format_outline(schema: &Value) -> String {
    let format_each = |list: &Value, format_item: &dyn Fn(&Value) -> String| {
        Vec::from_iter(list.as_array().unwrap().iter().map(format_item))
    };
    let to_text = |value: &Value| value.as_str().unwrap().to_owned();
    let format_column = |column: &Value| {
        let flags = [("nullable", "?"), ("pk", " PK"), ("unique", " UQ")];
        let flags: String = flags
            .iter()
            .filter(|flag| column[flag.0] == true)
            .map(|flag| flag.1)
            .collect();
        let format_attribute = |key, prefix| {
            column[key]
                .as_str()
                .map_or(String::new(), |value| format!(" {prefix}{value}"))
        };
        let name = to_text(&column["name"]);
        let kind = to_text(&column["type"]).to_lowercase();
        format!(
            "{name} {kind}{flags}{}{}",
            format_attribute("default", "="),
            format_attribute("fk", ">")
        )
    };
    let format_index = |index: &Value| {
        let kind = if index["unique"] == true { "UQ" } else { "IX" };
        format!(
            " | {kind}({})",
            format_each(&index["columns"], &to_text).join(" ")
        )
    };
    let format_table = |table: &Value| {
        let columns = format_each(&table["columns"], &format_column);
        let indexes = format_each(&table["indexes"], &format_index);
        format!(
            "{}: {}{}",
            to_text(&table["name"]),
            columns.join(", "),
            indexes.concat()
        )
    };
    [
        format_each(&schema["tables"], &format_table),
        format_each(&schema["warnings"], &to_text),
    ]
    .concat()
    .join("\n")
}

/// Asserts that `files` produce the `expected` outline, also when saved with a BOM and CRLF line
/// endings.
#[track_caller]
fn assert_outline(files: &[(&str, &str)], expected: &[&str]) {
    assert_eq!(format_outline(&read_schema(files)), expected.join("\n"));
    let texts = Vec::from_iter(
        files
            .iter()
            .map(|file| format!("\u{feff}{}", file.1.replace('\n', "\r\n"))),
    );
    let windows_files = Vec::from_iter(
        files
            .iter()
            .zip(&texts)
            .map(|(file, text)| (file.0, text.as_str())),
    );
    assert_eq!(read_schema(&windows_files), read_schema(files));
}

#[test]
fn returns_tables_relationships_and_files_from_route() {
    let sandbox = Sandbox::create_project(PHASE);
    let board = BoardProcess::start(&sandbox);
    assert_eq!(board.get_json("schema")["tables"], json!([]));
    sandbox.write_file("sql/report.sql", "SELECT 1;");
    sandbox.write_file("schema.sql", "create table app.tree (id int primary key, up int references TREE); create index by_up on tree (up)");
    let expected = json!({
        "tables": [{
            "name": "tree", "schema": "app", "source_file": "schema.sql",
            "columns": [
                {"name": "id", "type": "INT", "pk": true, "fk": null, "nullable": false, "unique": false, "default": null},
                {"name": "up", "type": "INT", "pk": false, "fk": "tree(id)", "nullable": true, "unique": false, "default": null},
            ],
            "indexes": [{"name": "by_up", "columns": ["up"], "unique": false}],
        }],
        "relationships": [{"from_table": "tree", "from_column": "up", "to_table": "tree", "to_column": "id"}],
        "files": [{"path": "schema.sql", "type": "sql"}],
        "warnings": [],
    });
    assert_eq!(board.get_json("schema"), expected);
}

#[test]
fn applies_only_up_migrations_in_order() {
    assert_outline(
        &[
            ("migrations/1_start.up.sql", "CREATE TABLE person (id serial PRIMARY KEY, mail text UNIQUE, age int);
                CREATE TABLE posts (id int, author int REFERENCES person (id), editor int REFERENCES person);
                CREATE TABLE old (a int); CREATE INDEX gone ON posts (id); CREATE INDEX ON person (age);"),
            ("migrations/1_start.down.sql", "DROP TABLE person;"),
            ("migrations/2_more.sql", "-- +goose Up\nALTER TABLE person RENAME TO users; DROP TABLE old; DROP INDEX gone;
                ALTER TABLE users ADD COLUMN name text, DROP COLUMN age;\n-- +goose Down\nDROP TABLE users;"),
            ("migrations/10_last.sql", "ALTER TABLE users RENAME COLUMN id TO key;
                ALTER TABLE users ALTER name SET NOT NULL, ALTER name TYPE varchar(9), ALTER name SET DEFAULT 'a;b';
                ALTER TABLE posts DROP CONSTRAINT posts_editor_fkey; CREATE TABLE IF NOT EXISTS posts (x int);"),
        ],
        &[
            "posts: id int?, author int? >users(key), editor int?",
            "users: key serial PK, mail text? UQ, name varchar(9) ='a;b'",
        ],
    );
    assert_outline(
        &[
            ("db/V1__start.sql", "CREATE TABLE t (a int);"),
            ("db/V1.1__b.sql", "ALTER TABLE t ADD b int;"),
            ("db/V1_2__c.sql", "ALTER TABLE t ADD c int;"),
            ("db/V2__d.sql", "ALTER TABLE t ADD d int;"),
            ("db/U2__d.sql", "DROP TABLE t;"),
        ],
        &["t: a int?, b int?, c int?, d int?"],
    );
}

#[test]
fn treats_down_suffix_as_rollback_only_with_matching_up_migration() {
    let schema = read_schema(&[
        ("migrations/1_posts_up.sql", "CREATE TABLE posts (id int);"),
        ("migrations/1_posts_down.sql", "DROP TABLE posts;"),
        ("rollbacks/1_posts_rollback.sql", "DROP TABLE posts;"),
        (
            "migrations/2_add_thumbs_down.sql",
            "ALTER TABLE posts ADD COLUMN thumbs int;",
        ),
    ]);
    assert!(format_outline(&schema).contains("thumbs"), "{schema}");
}

#[test]
fn reads_postgres_dump_skipping_functions_and_rows() {
    let dump = r#"\restrict abc
SET client_encoding = 'UTF8';
CREATE FUNCTION f() RETURNS void AS $body$ BEGIN CREATE TABLE inner_one (a int); END $body$ LANGUAGE plpgsql;
CREATE TABLE public.users (id bigint NOT NULL, tags text[], path text DEFAULT 'C:\',
    CONSTRAINT ok CHECK (((path)::text = ANY ((ARRAY['a'::character varying])::text[]))));
ALTER TABLE public.users OWNER TO app;
ALTER TABLE public.users ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (SEQUENCE NAME public.s START WITH 1);
CREATE TABLE auth.users (id uuid PRIMARY KEY);
CREATE TABLE moved (a int, b int, c uuid REFERENCES vault.keys (id));
ALTER TABLE moved SET SCHEMA other;
COPY public.users (id) FROM stdin;
1	it's; DROP TABLE users;
\.
ALTER TABLE ONLY public.users ADD CONSTRAINT users_pkey PRIMARY KEY (id);
CREATE UNIQUE INDEX one ON public.users USING btree (path) WHERE (id > 0);
DO $$ BEGIN
 ALTER TABLE other.moved ADD CONSTRAINT "fk" FOREIGN KEY ("a") REFERENCES "auth"."users"("id");
EXCEPTION WHEN duplicate_object THEN null;
END $$;"#;
    assert_outline(
        &[("db/structure.sql", dump)],
        &[
            "moved: a int? >auth.users(id), b int?, c uuid? >vault.keys(id)",
            r"public.users: id bigint PK, tags text[]?, path text? ='C:\' | UQ(path)",
            "auth.users: id uuid PK",
        ],
    );
}

#[test]
fn reads_mysql_sqlite_and_sql_server_dialects() {
    let mysql = r"# It's a dump
/*!40101 SET NAMES utf8 */;
CREATE TABLE `orders` (`id` int unsigned NOT NULL AUTO_INCREMENT, `note` text COMMENT 'it\'s; fine', `user` int DEFAULT NULL,
  PRIMARY KEY (`id`), KEY `by_user` (`user`), FOREIGN KEY (`user`) REFERENCES `plain` (`a`)) ENGINE=InnoDB DEFAULT CHARSET=utf8;
DELIMITER //
CREATE PROCEDURE p() BEGIN SELECT 1; DROP TABLE orders; END //
DELIMITER ;
CREATE TABLE plain (a int, b int, KEY by_b (b));
ALTER TABLE plain ADD INDEX by_a (a);
ALTER TABLE orders CHANGE note remark varchar(5) NOT NULL, ADD first_one int FIRST, DROP FOREIGN KEY orders_ibfk_1;";
    assert_outline(
        &[("schema.sql", mysql)],
        &[
            "orders: first_one int?, id int unsigned PK, remark varchar(5), user int? | IX(user)",
            "plain: a int?, b int? | IX(b) | IX(a)",
        ],
    );
    let sqlite = "CREATE TABLE a (id INTEGER PRIMARY KEY AUTOINCREMENT, key varchar(9));
        CREATE TABLE b (a int REFERENCES a(id), c text, UNIQUE (a, c)) STRICT;
        CREATE TABLE new_a (id INTEGER PRIMARY KEY, key varchar(5)); DROP TABLE a; ALTER TABLE new_a RENAME TO a;";
    assert_outline(
        &[("schema.sql", sqlite)],
        &[
            "a: id integer PK, key varchar(5)?",
            "b: a int? >a(id), c text? | UQ(a c)",
        ],
    );
    let sql_server = "CREATE TABLE [dbo].[Users] ([Id] int IDENTITY(1,1) NOT NULL, [Boss] int NULL,
        CONSTRAINT [PK] PRIMARY KEY CLUSTERED ([Id] ASC) WITH (PAD_INDEX = OFF) ON [PRIMARY]) ON [PRIMARY]\nGO
        ALTER TABLE [dbo].[Users] WITH CHECK ADD CONSTRAINT [FK] FOREIGN KEY([Boss]) REFERENCES [dbo].[Users] ([Id])\nGO";
    assert_outline(
        &[("schema.sql", sql_server)],
        &["Users: Id int PK, Boss int? >Users(Id)"],
    );
}

#[test]
fn reads_malformed_script_and_warns_about_skipped_remainder() {
    let script = r"/* a `comment`
        */ CREATE TABLE a (path text DEFAULT 'C:\')
        CREATE TABLE b (LIKE a INCLUDING ALL);
        CREATE /* an */ INDEX i ON ONLY a (path); CREATE FULLTEXT INDEX j ON b (path);
        INSERT INTO a VALUES ('oops);
        CREATE TABLE c (d int);";
    assert_outline(
        &[("schema.sql", script)],
        &[
            r"a: path text? ='C:\' | IX(path)",
            r"b: path text? ='C:\' | IX(path)",
            "schema.sql:5: a quote is never closed, so the rest is left out",
        ],
    );
}

#[test]
fn reports_and_skips_only_unparsable_statements() {
    let deeply_nested = format!(
        "CREATE TABLE d (a int DEFAULT {}1{});",
        "(".repeat(5000),
        ")".repeat(5000)
    );
    let build_long_expression = |name, term_count| {
        format!(
            "CREATE TABLE {name} (a int CHECK (a > 1{}));",
            "+1".repeat(term_count)
        )
    };
    let script = format!(
        "CREATE TABLE a (b int);\nCREATE TABLE (;\n{deeply_nested}\n{}\n{}",
        build_long_expression("e", 20_000),
        build_long_expression("f", 14_000)
    );
    let outline = format_outline(&read_schema(&[("schema.sql", &script)]));
    let lines = Vec::from_iter(outline.lines());
    assert_eq!(lines[..2], ["a: b int?", "f: a int?"]);
    assert!(
        lines[2].starts_with("schema.sql:2: this statement is left out"),
        "{outline}"
    );
    assert!(
        lines[3].contains("nests deeper") && lines[4].contains("limit"),
        "{outline}"
    );
}

#[test]
fn reads_only_current_schema_of_project() {
    let excluded_sql = "CREATE TABLE stray (a int);";
    assert_outline(
        &[
            (".gitignore", "/dumps"),
            ("dumps/a.sql", excluded_sql),
            ("node_modules/x/schema.sql", excluded_sql),
            ("tests/a.sql", excluded_sql),
            ("api/prisma/migrations/1_a/migration.sql", excluded_sql),
            ("api/prisma/schema.prisma", "model A {\n  id Int @id\n}"),
            ("sql/create.sql", "CREATE TABLE b (c int);"),
            ("sql/reset.sql", "DROP TABLE b;"),
        ],
        &["A: id int PK", "b: c int?"],
    );
}

#[test]
fn reads_rails_schema() {
    let schema = r##"ActiveRecord::Schema[7.1].define(version: 2026_01_02_030405) do
  enable_extension "plpgsql"
  create_table "categories", id: :uuid, default: -> { "gen_random_uuid()" }, force: :cascade do |t|
    t.string "color", default: "#fff, end", null: false # don't
    t.index ["color"], name: "by_color", unique: true
  end
  create_table "posts", primary_key: ["shop", "no"], force: :cascade do |t|
    t.integer "shop"
    t.integer "no"
    t.uuid "category_id"
    t.text "tags", array: true
    t.check_constraint "no > 0", name: "positive"
  end
  create_table "people", :id => false do |t|
    t.uuid "likes"
  end
  add_foreign_key "posts", "categories"
  add_foreign_key "people", "categories", column: "likes"
end"##;
    assert_outline(
        &[
            ("db/schema.rb", schema),
            ("db/migrate/1_old.rb", "create_table :old"),
        ],
        &[
            r##"categories: id uuid PK =gen_random_uuid(), color string UQ ="#fff, end" | UQ(color)"##,
            "people: likes uuid? >categories(id)",
            "posts: shop integer PK, no integer PK, category_id uuid? >categories(id), tags text[]?",
        ],
    );
}

#[test]
fn applies_rails_migrations_when_schema_is_missing() {
    let first = "class Start < ActiveRecord::Migration[7.1]\n def change
        create_table(:people) do |t|\n t.string :name, :nick\n t.timestamps\n end
        create_table :notes do |t|\n t.references :person,\n foreign_key: true\n end
        create_join_table :people, :notes\n end\nend";
    let second = "class More < ActiveRecord::Migration[7.1]\n def up
        rename_table :people, :users\n rename_column :users, :name, :login\n remove_column :users, :nick, :string
        add_column :users, :age, :integer, default: 1\n change_column_null :users, :age, false
        add_index :users, %i[login age], unique: true\n remove_index :notes, :person_id
        change_table :users do |t|\n t.remove_timestamps\n end\n end
        def down\n if true\n say 'x'\n end\n drop_table :users\n end\nend";
    assert_outline(
        &[
            ("db/migrate/1_start.rb", first),
            ("db/migrate/2_more.rb", second),
        ],
        &[
            "notes: id bigint PK, person_id bigint? >users(id)",
            "notes_people: note_id bigint, person_id bigint",
            "users: id bigint PK, login string?, age integer =1 | UQ(login age)",
        ],
    );
}

#[test]
fn uses_database_names_for_prisma_models() {
    let user = r#"enum Role {
  ADMIN
}
model User {
  id    Int     @id @default(autoincrement()) @map("user_id")
  mail  String? @unique @default("a@b//c") // @id
  role  Role
  posts Post[]
  liked Post[]  @relation("Likes")
  @@map("users")
}"#;
    let post = r#"model Post {
  id       Int    @id
  authorId Int    @map("author")
  author   User   @relation(fields: [authorId], references: [id])
  fans     User[] @relation(name: "Likes")
  tags     String[]
  @@index([authorId(sort: Desc),
    id])
}"#;
    assert_outline(
        &[("prisma/user.prisma", user), ("prisma/post.prisma", post)],
        &[
            "_Likes: A int PK >Post(id), B int PK >users(user_id)",
            "Post: id int PK, author int >users(user_id), tags string[] | IX(author id)",
            r#"users: user_id int PK =autoincrement(), mail string? UQ ="a@b//c", role role"#,
        ],
    );
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn reports_relationships_only_between_known_tables(fragments in prop::collection::vec(prop::sample::select(&[
        "CREATE TABLE a (b int REFERENCES c (d));", "CREATE TABLE c (d int);", "DROP TABLE c;", "ALTER TABLE a RENAME TO c;",
        "create_table :a do |t|\n", "t.references :c, foreign_key: true\n", "end\n", "model A {\n", "}\n", "b A[] @relation(",
        "@@id(", "DO ", "$$", "$é", "'", "\"", "`", "\\", "é", "E", "(", ")", "[", "--", "/*", "#", "\n", " ", ";", ",", "DELIMITER ",
    ][..]), 0..24)) {
        let text = fragments.concat();
        let schema = read_schema(&[("a.sql", &text), ("db/schema.rb", &text), ("a.prisma", &text)]);
        prop_assert!(!schema["warnings"].to_string().contains("the reader failed"));
        for relationship in schema["relationships"].as_array().unwrap() {
            prop_assert!(schema["tables"].as_array().unwrap().iter().any(|table| table["name"] == relationship["to_table"]));
        }
    }
}

#[test]
fn reads_sql_server_and_mysql_shorthands() {
    let script = "CREATE TABLE a (id int PRIMARY KEY, x int);
        CREATE TABLE b (a_id int FOREIGN KEY REFERENCES a(id), n text, KEY k (n(10)));
        ALTER TABLE a ADD y int, z decimal(4, 2);
        ALTER TABLE b ADD (p int, q int);
        ALTER TABLE b CHANGE n name text;
        EXEC sp_rename 'a.x', N'w', 'COLUMN';
        EXEC sp_rename 'b', 'c';";
    assert_outline(
        &[("s.sql", script)],
        &[
            "a: id int PK, w int?, y int?, z decimal(4,2)?",
            "c: a_id int? >a(id), name text?, p int?, q int? | IX(name)",
        ],
    );
}

#[test]
fn reads_rails_brace_blocks_and_raw_sql() {
    let migration = "def change
        create_table(:cats, id: false) { |t| t.string :name; t.string :old }
        reversible do |dir|
          dir.up { add_column :cats, :up, :string }
          dir.down { add_column :cats, :down, :string }
        end
        safety_assured { remove_column :cats, :old }
        execute \"ALTER TABLE cats ADD COLUMN raw text\"
        execute <<~SQL
          ALTER TABLE cats
          ADD COLUMN here text
        SQL
      end";
    assert_outline(
        &[("db/migrate/1_cats.rb", migration)],
        &["cats: name string?, up string?, raw text?, here text?"],
    );
}
